// NumPy arrays, through NumPy's C API, since the buffer protocol takes as long as running a small
// network.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bindings/gil.h"

namespace qflint::python {

namespace nb = nanobind;

using Shape = std::vector<std::intptr_t>;

void import_numpy();

/// The values of an array, or of anything that NumPy makes one of, in row-major order.
template <class T>
struct Array {
  nb::object owner;
  std::span<const T> values;
  std::span<const std::intptr_t> shape;
};

/// These copy only if the dtype or the layout differs. `what` names the object in an error.
Array<float> read_floats(nb::handle object, const char* what);
/// Refuses floats, which would be rounded.
Array<std::int64_t> read_integers(nb::handle object, const char* what);
/// Reads discrete actions. It accepts floats too, if they are whole numbers.
Array<std::int64_t> read_choices(nb::handle object, const char* what);
/// Refuses floats, which may have been scaled, and integers outside 0 to 255.
Array<std::uint8_t> read_bytes(nb::handle object, const char* what);
/// Reads booleans: each byte is nonzero where the value is.
Array<std::uint8_t> read_flags(nb::handle object, const char* what);
/// The same as `read_flags`, but a uint8 array keeps its values.
Array<std::uint8_t> read_bits(nb::handle object, const char* what);

/// A new array with a copy of the values: float, std::uint8_t or a 32 or 64-bit integer.
template <class T>
nb::object make_array(std::span<const T> values, std::span<const std::intptr_t> shape);

template <class T>
nb::object make_row(std::span<const T> values) {
  const auto size = static_cast<std::intptr_t>(values.size());
  return make_array(values, std::span(&size, 1));
}

/// A string's UTF-8 bytes, which are valid as long as the string is.
std::string_view view_utf8(nb::handle text, std::string_view what);

/// Formats a shape as Python does: "(84, 84)".
std::string spell_shape(std::span<const std::intptr_t> shape);

}  // namespace qflint::python

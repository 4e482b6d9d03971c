// NumPy's arrays, through its own C interface: the buffer protocol takes as long as a small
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

/// These copy only what is of another type or layout. `what` names the object in a refusal.
Array<float> read_floats(nb::handle object, const char* what);
/// Refuses real numbers, which would be rounded.
Array<std::int64_t> read_integers(nb::handle object, const char* what);
/// Takes real numbers too, if they are whole.
Array<std::int64_t> read_choices(nb::handle object, const char* what);
/// Refuses real numbers, which may have been scaled, and whole ones beyond 0 to 255.
Array<std::uint8_t> read_bytes(nb::handle object, const char* what);
/// Nonzero where the values are.
Array<std::uint8_t> read_flags(nb::handle object, const char* what);
/// The same, but an array of bytes is left as it is.
Array<std::uint8_t> read_bits(nb::handle object, const char* what);

/// A new array with a copy of the values: float, std::uint8_t or a 32 or 64-bit integer.
template <class T>
nb::object make_array(std::span<const T> values, std::span<const std::intptr_t> shape);

template <class T>
nb::object make_row(std::span<const T> values) {
  const auto size = static_cast<std::intptr_t>(values.size());
  return make_array(values, std::span(&size, 1));
}

/// A string's bytes, which last as long as it does.
std::string_view view_utf8(nb::handle text, std::string_view what);

/// As Python writes it: "(84, 84)".
std::string spell_shape(std::span<const std::intptr_t> shape);

}  // namespace qflint::python

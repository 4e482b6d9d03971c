#include "bindings/arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <fmt/format.h>
#include <numpy/arrayobject.h>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <type_traits>

#include "core/require.h"

namespace qflint::python {
namespace {

static_assert(std::is_same_v<npy_intp, std::intptr_t>);

PyArrayObject* as_numpy(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

nb::object checked_result(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

bool is_ready(nb::handle object, int type) {
  return PyArray_CheckExact(object.ptr()) && PyArray_TYPE(as_numpy(object)) == type &&
         PyArray_ISCARRAY_RO(as_numpy(object));
}

/// `kinds` are NumPy's letters for the types that may be converted.
nb::object convert(nb::handle object, int type, std::string_view kinds, const char* what) {
  if (is_ready(object, type)) return nb::borrow(object);
  require(std::string_view(Py_TYPE(object.ptr())->tp_name) != "MaskedArray",
          "{} is a MaskedArray, which is not supported", what);
  PyObject* made = enter_python([&] { return PyArray_FROM_O(object.ptr()); });
  if (made == nullptr && PyErr_ExceptionMatches(PyExc_ValueError) != 0) {
    const nb::python_error ragged;
    refuse("{} is no array: {}", what, nb::str(ragged.value()).c_str());
  }
  const nb::object given = checked_result(made);
  if (kinds.find(PyArray_DESCR(as_numpy(given))->kind) == std::string_view::npos) {
    const nb::object dtype = given.attr("dtype");
    refuse("{} must hold {}numbers, but is {} of {}", what, kinds.ends_with('f') ? "" : "whole ",
           Py_TYPE(object.ptr())->tp_name, nb::str(nb::handle(dtype)).c_str());
  }
  return checked_result(enter_python([&] {
    return PyArray_FROM_OTF(given.ptr(), type, NPY_ARRAY_CARRAY_RO | NPY_ARRAY_FORCECAST);
  }));
}

template <class T>
Array<T> view_of(nb::object array) {
  PyArrayObject* numpy = as_numpy(array);
  const std::span<const std::intptr_t> shape(PyArray_DIMS(numpy), PyArray_NDIM(numpy));
  std::size_t size = 1;
  for (const std::intptr_t extent : shape) size *= extent;
  return {std::move(array), {static_cast<const T*>(PyArray_DATA(numpy)), size}, shape};
}

template <class T>
constexpr int type_number = std::is_same_v<T, float>           ? NPY_FLOAT32
                            : std::is_same_v<T, std::uint8_t>  ? NPY_UINT8
                            : std::is_same_v<T, std::int32_t>  ? NPY_INT32
                            : std::is_same_v<T, std::uint32_t> ? NPY_UINT32
                                                               : NPY_INT64;

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

Array<float> read_floats(nb::handle object, const char* what) {
  return view_of<float>(convert(object, NPY_FLOAT32, "biuf", what));
}

Array<std::int64_t> read_integers(nb::handle object, const char* what) {
  return view_of<std::int64_t>(convert(object, NPY_INT64, "biu", what));
}

Array<std::int64_t> read_choices(nb::handle object, const char* what) {
  if (PyLong_Check(object.ptr()) || is_ready(object, NPY_INT64)) return read_integers(object, what);
  const Array<double> real = view_of<double>(convert(object, NPY_FLOAT64, "biuf", what));
  for (const double value : real.values) {
    require(value == std::trunc(value) && std::abs(value) < 0x1p53,
            "{} must hold whole numbers, but has the value {}", what, value);
  }
  return view_of<std::int64_t>(convert(real.owner, NPY_INT64, "f", what));
}

Array<std::uint8_t> read_bytes(nb::handle object, const char* what) {
  if (PyArray_Check(object.ptr()) && PyArray_TYPE(as_numpy(object)) == NPY_UINT8) {
    return view_of<std::uint8_t>(convert(object, NPY_UINT8, "u", what));
  }
  const Array<std::int64_t> wide = read_integers(object, what);
  for (const std::int64_t value : wide.values) {
    require(value >= 0 && value <= 255, "{} must hold bytes, but has the value {}", what, value);
  }
  return view_of<std::uint8_t>(convert(wide.owner, NPY_UINT8, "i", what));
}

Array<std::uint8_t> read_flags(nb::handle object, const char* what) {
  return view_of<std::uint8_t>(convert(object, NPY_BOOL, "biuf", what));
}

Array<std::uint8_t> read_bits(nb::handle object, const char* what) {
  const bool has_bytes = PyArray_Check(object.ptr()) && PyArray_TYPE(as_numpy(object)) == NPY_UINT8;
  return has_bytes ? read_bytes(object, what) : read_flags(object, what);
}

template <class T>
nb::object make_array(std::span<const T> values, std::span<const std::intptr_t> shape) {
  nb::object array = checked_result(
      PyArray_SimpleNew(static_cast<int>(shape.size()), shape.data(), type_number<T>));
  if (view_of<T>(array).values.size() != values.size()) {
    fail("{} values do not make an array of shape {}", values.size(), spell_shape(shape));
  }
  std::ranges::copy(values, static_cast<T*>(PyArray_DATA(as_numpy(array))));
  return array;
}

template nb::object make_array(std::span<const float>, std::span<const std::intptr_t>);
template nb::object make_array(std::span<const std::uint8_t>, std::span<const std::intptr_t>);
template nb::object make_array(std::span<const std::int32_t>, std::span<const std::intptr_t>);
template nb::object make_array(std::span<const std::uint32_t>, std::span<const std::intptr_t>);
template nb::object make_array(std::span<const std::int64_t>, std::span<const std::intptr_t>);

std::string_view view_utf8(nb::handle text, std::string_view what) {
  Py_ssize_t size = 0;
  const char* utf8 = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (utf8 != nullptr) return {utf8, static_cast<std::size_t>(size)};
  if (PyErr_ExceptionMatches(PyExc_UnicodeEncodeError) == 0) throw nb::python_error();
  const nb::python_error error;
  refuse("{} has a lone surrogate at position {}, which no UTF-8 can hold", what,
         nb::cast<std::int64_t>(error.value().attr("start")));
}

std::string spell_shape(std::span<const std::intptr_t> shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

}  // namespace qflint::python

// Arguments that are floats. A call on a few boxes takes less time than numpy needs to
// check one array, so here the binding does the checks, and turns to Python only for an array that
// it cannot read as it stands.
#pragma once

#include <pybind11/gil_safe_call_once.h>

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <string>

#include "bindings/arrays.hpp"
#include "boxes/boxes.hpp"
#include "boxes/suppression.hpp"

namespace boxscore::bindings {

inline std::string repr_of(py::handle value) { return py::repr(value); }

// A C-contiguous, aligned array of native float32 or float64.
class Floats {
 public:
  Floats(py::handle value, const char* name) : array_(coerce(value, name)), name_(name) {}

  const py::array& array() const { return array_; }
  bool is_single() const { return array_.itemsize() == sizeof(float); }
  void widen() {
    if (is_single()) array_ = Array<double>(array_);
  }

  // The number of rows of an (N, width) array. An empty list has none.
  size_t rows(py::ssize_t width) const {
    if (array_.ndim() == 1 && array_.size() == 0) return 0;
    if (array_.ndim() != 2 || array_.shape(1) != width) refuse_shape(describe("(N, ", width, ")"));
    const auto count = static_cast<size_t>(array_.shape(0));
    if (count > geometry::kMaxBoxes) {
      throw_input_error(name_, " must hold at most ", geometry::kMaxBoxes, " boxes, got ", count);
    }
    return count;
  }

  [[noreturn]] void refuse_shape(const std::string& expected) const {
    throw_input_error(name_, " must have shape ", expected, ", got ",
                      repr_of(array_.attr("shape")));
  }

  template <class T>
  std::span<const T> values() const {
    return {static_cast<const T*>(array_.data()), static_cast<size_t>(array_.size())};
  }

  // The values, refused if one is NaN or beyond `limit`.
  template <class T>
  std::span<const T> within(T limit, const char* expectation) const {
    const std::span<const T> all = values<T>();
    const size_t at = geometry::box_functions<T>().find_beyond(all.data(), all.size(), limit);
    if (at != all.size()) refuse_value(at, expectation);
    return all;
  }

  template <class T>
  std::span<const T> coordinates() const {
    return within<T>(geometry::kLargestCoordinate, "finite numbers of magnitude at most 1e18");
  }

  [[noreturn]] void refuse_value(size_t at, const char* expectation) const {
    const std::string value = repr_of(array_.attr("item")(at));
    std::string index;
    for (py::ssize_t axis = array_.ndim(); axis-- > 0; at /= array_.shape(axis)) {
      index.insert(0, describe(axis > 0 ? ", " : "", at % array_.shape(axis)));
    }
    throw_input_error(name_, " must hold ", expectation, ", got ", value, " at ", name_, "[", index,
                      "]");
  }

  static bool is_readable(py::handle value) { return is_readable_array(value, "fd"); }

 private:
  static py::array coerce(py::handle value, const char* name) {
    if (is_readable(value)) return py::reinterpret_borrow<py::array>(value);
    PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::object> as_floats;
    as_floats.call_once_and_store_result(
        [] { return py::module_::import("boxscore._utils.arrays").attr("as_floats"); });
    const py::array floats = as_floats.get_stored()(value, name);
    return is_readable(floats) ? floats : py::array(floats.attr("copy")());
  }

  py::array array_;
  const char* name_;
};

// Calls `run(T{})` with the element type of `floats`.
template <class Run>
auto with_type(const Floats& floats, const Run& run) {
  return floats.is_single() ? run(float{}) : run(double{});
}

}  // namespace boxscore::bindings

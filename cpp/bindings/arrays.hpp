// Passing arrays between Python and the core. Python coerces input, and bindings check shapes.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/buffer.hpp"
#include "base/errors.hpp"

namespace boxscore::bindings {

namespace py = pybind11;

// A C-contiguous array. pybind11 copies other layouts, and casts only where nothing is lost.
template <class T>
using Array = py::array_t<T, py::array::c_style>;

// A C-contiguous array that pybind11 casts from any dtype.
template <class T>
using Cast = py::array_t<T, py::array::c_style | py::array::forcecast>;

// Returns the elements of an array, which must outlive the result.
template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

// Returns the elements of an array, after checking that there are `size` of them.
template <class T>
std::span<const T> view(const Array<T>& array, size_t size, const char* name) {
  if (static_cast<size_t>(array.size()) != size) {
    throw_input_error(name, " must hold ", size, " values, got ", array.size());
  }
  return view(array);
}

// Views an array as structs that each consist of several `Element`s. Like `view`, it needs no GIL.
template <class Record, class Element>
std::span<const Record> view_as(const Array<Element>& array) {
  return {reinterpret_cast<const Record*>(array.data()),
          array.size() * sizeof(Element) / sizeof(Record)};
}

// Hands a vector's memory to numpy without a copy, as an array of `Element`.
template <class Element, class T, class Allocator>
Array<Element> to_array_of(std::vector<T, Allocator>&& values, std::vector<py::ssize_t> shape) {
  using Vector = std::vector<T, Allocator>;
  auto owner = std::make_unique<Vector>(std::move(values));
  const py::capsule base(owner.get(), [](void* vector) { delete static_cast<Vector*>(vector); });
  return Array<Element>(std::move(shape), reinterpret_cast<Element*>(owner.release()->data()),
                        base);
}

// Hands a vector's memory to numpy without a copy. The default shape is one-dimensional.
template <class T, class Allocator>
Array<T> to_array(std::vector<T, Allocator>&& values, std::vector<py::ssize_t> shape = {}) {
  if (shape.empty()) shape.push_back(std::ssize(values));
  return to_array_of<T>(std::move(values), std::move(shape));
}

// Hands structs to numpy without a copy, as a matrix with one row of `Element`s for each.
template <class Element, class Record>
Array<Element> to_rows(Buffer<Record>&& records) {
  std::vector<py::ssize_t> shape{std::ssize(records), sizeof(Record) / sizeof(Element)};
  return to_array_of<Element>(std::move(records), std::move(shape));
}

// Runs `work()` with the GIL released.
template <class Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release released;
  return work();
}

}  // namespace boxscore::bindings

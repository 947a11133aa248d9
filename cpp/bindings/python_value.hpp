// A Python object as the Value of io/columns/fields.hpp.
#pragma once

#include <pybind11/pybind11.h>

#include <limits>
#include <string>
#include <utility>

#include "io/columns/fields.hpp"

namespace boxscore::bindings {

namespace py = pybind11;

// Prefetches the memory after an object, and returns the object. Objects that were created one
// after another tend to be neighbors, so that memory likely holds a value of a later record.
inline PyObject* prefetching(PyObject* object) {
  prefetch_after(object, 512);
  return object;
}

// Prefetches a record that comes some way after `row` in a list or tuple.
inline void prefetch_records(const py::handle& records, size_t row) {
  constexpr size_t kAhead = 16;
  if (std::cmp_greater_equal(row + kAhead, PySequence_Fast_GET_SIZE(records.ptr()))) return;
  __builtin_prefetch(PySequence_Fast_ITEMS(records.ptr())[row + kAhead]);
}

class PythonValue {
 public:
  explicit PythonValue(PyObject* object)
      : object_(py::reinterpret_borrow<py::object>(prefetching(object))), type_(type_of(object)) {
    if (type_ == ValueType::other) [[unlikely]] {
      convert();
    }
  }

  ValueType type() const { return type_; }
  PyObject* get() const { return object_.ptr(); }
  void skip() const {}
  bool boolean() const { return get() == Py_True; }

  double number() const {
    if (PyFloat_CheckExact(get())) return PyFloat_AS_DOUBLE(get());
    const double value = PyFloat_AsDouble(get());
    if (value != -1 || PyErr_Occurred() == nullptr) return value;
    PyErr_Clear();  // An integer beyond the doubles, which JSON text would make infinite too.
    return std::numeric_limits<double>::infinity();
  }

  void append_numbers(Buffer<double>& numbers) const { numbers.push_back(number()); }

  int32_t number_code(IdDictionary& ids) {
    if (!PyLong_Check(get())) return float_code(number(), ids);
    int overflow = 0;
    const int64_t integer = PyLong_AsLongLongAndOverflow(get(), &overflow);
    if (overflow == 0) return ids.code(integer);
    object_ = py::str(object_);
    return ids.code({Id::Form::long_integer, 0, text()});
  }

  std::string_view text() {
    if (PyUnicode_Check(get())) {
      Py_ssize_t size = 0;
      const char* utf8 = PyUnicode_AsUTF8AndSize(get(), &size);
      if (utf8 != nullptr) return {utf8, static_cast<size_t>(size)};
      PyErr_Clear();  // It has a lone surrogate, as does a file name that is not UTF-8.
      object_ = object_.attr("encode")("utf-8", "surrogatepass");
    }
    return {PyBytes_AS_STRING(get()), static_cast<size_t>(PyBytes_GET_SIZE(get()))};
  }

  template <class Visit>
  void each_item(const Visit& visit) const {
    prefetch_after(PySequence_Fast_ITEMS(get()), 512);
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(get()); ++i) {
      PythonValue item(PySequence_Fast_GET_ITEM(get(), i));
      visit(item);
    }
  }

  template <class Visit>
  void each_member(const Visit& visit) const {
    PyObject *key = nullptr, *value = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(get(), &position, &key, &value) != 0;) {
      if (!PyUnicode_Check(key)) continue;
      PythonValue name(key), member(value);
      visit(name.text(), member);
    }
  }

 private:
  static ValueType type_of(PyObject* object) {
    if (PyFloat_CheckExact(object)) return ValueType::number;
    if (PyLong_Check(object)) return PyBool_Check(object) ? ValueType::boolean : ValueType::number;
    if (PyList_Check(object) || PyTuple_Check(object)) return ValueType::list;
    if (PyUnicode_Check(object) || PyBytes_Check(object)) return ValueType::text;
    if (PyDict_Check(object)) return ValueType::object;
    if (PyFloat_Check(object)) return ValueType::number;
    return object == Py_None ? ValueType::null : ValueType::other;
  }

  // Numpy's scalars and arrays and torch's tensors turn into plain values by `tolist`, and other
  // mappings into dicts.
  void convert() {
    if (py::hasattr(object_, "tolist")) {
      object_ = object_.attr("tolist")();
    } else if (py::hasattr(object_, "keys")) {
      object_ = py::dict(object_);
    }
    type_ = type_of(get());
  }

  py::object object_;
  ValueType type_;
};

}  // namespace boxscore::bindings

// Snapshots of Python records: copies that later edits cannot reach, for a fraction of what it
// costs to build new dicts.
#include <pybind11/stl.h>

#include <array>
#include <functional>

#include "base/parallel.hpp"
#include "bindings/arrays.hpp"
#include "bindings/python_value.hpp"
#include "bindings/submodules.hpp"
#include "io/files.hpp"
#include "io/snapshot_tape.hpp"

namespace boxscore::bindings {
namespace {

using snapshot::Tag;

constexpr size_t kRowsPerInterruptCheck = 1024;

// Reads an open regular file into an array. numpy's own would have huge pages: see BufferAllocator.
Array<uint8_t> read_into_array(int descriptor, size_t size) {
  Buffer<char> content(size);
  without_gil([&] { read_in_parallel(descriptor, content); });
  return to_array_of<uint8_t>(std::move(content), {static_cast<py::ssize_t>(size)});
}

// Returns, for each key, its value in every record. It makes one pass for all keys, because most of
// the time goes into fetching the records from memory.
std::vector<py::tuple> read_fields(const py::list& records, const std::vector<py::object>& keys) {
  const size_t size = records.size();
  std::vector<py::tuple> columns;
  columns.reserve(keys.size());
  for (size_t k = 0; k < keys.size(); ++k) columns.emplace_back(size);
  for (size_t row = 0; row < size; ++row) {
    prefetch_records(records, row);
    const py::object record = records[row];
    for (size_t k = 0; k < keys.size(); ++k) {
      PyObject* value = PyObject_GetItem(record.ptr(), keys[k].ptr());
      if (value == nullptr) throw py::error_already_set();
      PyTuple_SET_ITEM(columns[k].ptr(), row, prefetching(value));
    }
    if (row % kRowsPerInterruptCheck == 0) check_interrupt();
  }
  return columns;
}

// Writes numbers, lists, tuples and dicts to a tape, and collects all other values in a list.
class Encoder {
 public:
  // Returns the tape and the external values, of which `copy_value` copies all but text and bytes.
  py::tuple encode(const py::list& records, const py::function& copy_value) {
    const py::tuple items(records);
    tape_.write(Tag::list, items.size());
    for (size_t row = 0; row < items.size(); ++row) {
      prefetch_records(items, row);
      add(PyTuple_GET_ITEM(items.ptr(), row), 1);
      if (row % kRowsPerInterruptCheck == 0) check_interrupt();
      // The first records predict the size of the tape, to which a quarter is added.
      if (row == kSampleRows) tape_.reserve(tape_.size() * (items.size() / row + 1) * 5 / 4);
    }
    // Python code runs only after the walk, so that it cannot change a container under it.
    for (const size_t index : to_copy_) externals_[index] = copy_value(externals_[index]);
    return py::make_tuple(to_array(std::move(tape_).finish()), externals_);
  }

 private:
  static constexpr size_t kSampleRows = 1024;

  struct CachedKey {
    PyObject* key = nullptr;
    size_t index = 0;
  };

  // Most values are floats, so only that case is inlined.
  [[gnu::always_inline]] void add(PyObject* value, int depth) {
    if (!PyFloat_CheckExact(prefetching(value))) return add_other(value, depth);
    tape_.write_float(PyFloat_AS_DOUBLE(value));
  }

  void add_other(PyObject* value, int depth) {
    if (depth >= snapshot::kMaxDepth) {
      throw_input_error("a record holds itself, or is over ", snapshot::kMaxDepth, " levels deep");
    }
    if (PyLong_CheckExact(value)) {
      add_integer(value);
    } else if (PyList_CheckExact(value) || PyTuple_CheckExact(value)) {
      const std::span items(PySequence_Fast_ITEMS(value), PySequence_Fast_GET_SIZE(value));
      tape_.write(PyList_CheckExact(value) ? Tag::list : Tag::tuple, items.size());
      for (PyObject* item : items) add(item, depth + 1);
    } else if (PyDict_Check(value)) {
      tape_.write(Tag::dict, PyDict_GET_SIZE(value));
      PyObject *key = nullptr, *member = nullptr;
      for (Py_ssize_t position = 0; PyDict_Next(value, &position, &key, &member) != 0;) {
        add_key(key);
        add(member, depth + 1);
      }
    } else {
      const size_t index = keep(value);
      if (!PyUnicode_Check(value) && !PyBytes_Check(value)) to_copy_.push_back(index);
      tape_.write(Tag::external, index);
    }
  }

  void add_integer(PyObject* value) {
    int overflow = 0;
    const int64_t integer = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow == 0 && std::in_range<uint32_t>(integer)) {
      tape_.write(Tag::integer, integer);
    } else {
      tape_.write(Tag::external, keep(value));
    }
  }

  // Records share a few key objects, so a small cache by address keeps each of them only once.
  void add_key(PyObject* key) {
    CachedKey& cached = keys_[std::hash<PyObject*>()(key) % keys_.size()];
    if (cached.key != key) cached = {key, keep(key)};
    tape_.write(Tag::external, cached.index);
  }

  // Appends a value to the external ones, and returns its index.
  size_t keep(PyObject* value) {
    externals_.append(py::handle(value));
    return externals_.size() - 1;
  }

  snapshot::TapeWriter tape_;
  py::list externals_;
  std::vector<size_t> to_copy_;  // The indices of the external values that may be mutable.
  std::array<CachedKey, 509> keys_{};
};

// Makes Python objects for a snapshot::TapeReader.
class ObjectBuilder {
 public:
  using Value = py::object;

  explicit ObjectBuilder(py::list externals) : externals_(std::move(externals)) {}

  static Value real(double value) { return py::float_(value); }
  static Value integer(uint32_t value) { return py::int_(value); }

  Value external(uint32_t index) const {
    if (index >= externals_.size()) throw_input_error("the snapshot of the records lacks a value");
    return externals_[index];
  }

  static Value list(size_t size, const auto& next) {
    py::list items(size);
    for (size_t i = 0; i < size; ++i) PyList_SET_ITEM(items.ptr(), i, next().release().ptr());
    return items;
  }

  static Value tuple(size_t size, const auto& next) { return py::tuple(list(size, next)); }

  Value dict(size_t size, const auto& next) {
    if (++dicts_ % kRowsPerInterruptCheck == 0) check_interrupt();
    py::dict members;
    for (size_t i = 0; i < size; ++i) {
      const py::object key = next();
      members[key] = next();
    }
    return members;
  }

 private:
  py::list externals_;
  size_t dicts_ = 0;
};

py::tuple encode(const py::list& records, const py::function& copy_value) {
  return Encoder().encode(records, copy_value);
}

py::object decode(const Array<uint8_t>& tape, const py::list& externals) {
  ObjectBuilder builder(externals);
  return snapshot::TapeReader(view(tape), builder).read();
}

}  // namespace

void bind_snapshots(py::module_& module) {
  module.def("read_into_array", read_into_array);
  module.def("read_fields", read_fields);
  module.def("encode", encode);
  module.def("decode", decode);
}

}  // namespace boxscore::bindings

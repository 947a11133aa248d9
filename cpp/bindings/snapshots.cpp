// Copies of a file or of Python records that later changes cannot reach, for a fraction of what it
// costs to build dicts.
#include <pybind11/stl.h>

#include <array>
#include <cmath>
#include <cstring>
#include <functional>

#include "base/parallel.hpp"
#include "bindings/arrays.hpp"
#include "bindings/python_value.hpp"
#include "bindings/submodules.hpp"
#include "io/json/source.hpp"

namespace boxscore::bindings {
namespace {

constexpr size_t kRowsPerCheck = 1024;

Array<uint8_t> read_file(int descriptor, size_t size) {
  constexpr size_t kBlock = size_t{2} << 20;
  const json::Source source(descriptor, size);
  // numpy asks for huge pages, which takes a seventh off an evaluation from files.
  Array<uint8_t> content(static_cast<py::ssize_t>(size));
  auto* const bytes = reinterpret_cast<char*>(content.mutable_data());
  without_gil([&] {
    parallel_blocks(size, kBlock, workers_for(size, kBlock), [&](size_t begin, size_t end, size_t) {
      source.read(begin, end - begin, bytes + begin);
    });
  });
  return content;
}

// For each key, its value in every record. One pass, since reaching a record is most of the cost.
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
    if (row % kRowsPerCheck == 0) check_interrupt();
  }
  // They hold ids, which lead to no cycle: the collector need not walk them.
  for (const py::tuple& column : columns) PyObject_GC_UnTrack(column.ptr());
  return columns;
}

// Frozen records are a tape of bytes, kept short because fresh memory costs more than the walk. A
// value starts with a byte that holds a tag and a small number, or kLarge and then 32 bits. A float
// is followed by its bits, a list by its items, and a dict by its keys and values in turn.
enum Tag : uint8_t { kSingle, kDouble, kInteger, kList, kTuple, kDict, kObject };
constexpr uint32_t kTagBits = 3, kLarge = 31;
constexpr int kMaxDepth = 200;

class Freezer {
 public:
  explicit Freezer(py::function detach) : detach_(std::move(detach)) {}

  py::tuple freeze(const py::list& records) {
    const py::tuple items(records);
    put(kList, items.size());
    for (size_t row = 0; row < items.size(); ++row) {
      prefetch_records(items, row);
      add(PyTuple_GET_ITEM(items.ptr(), row), 0);
      if (row == kRowsPerCheck) tape_.resize(used_ * (items.size() / row + 1) * 5 / 4);
      if (row % kRowsPerCheck == 0) check_interrupt();
    }
    tape_.resize(used_);
    // Python code runs only now, so that nothing can change a container while it is walked.
    for (const size_t at : foreign_) objects_[at] = detach_(objects_[at]);
    return py::make_tuple(to_array(std::move(tape_)), objects_);
  }

 private:
  template <class T>
  [[gnu::always_inline]] void write(T value) {
    if (used_ + sizeof(T) > tape_.size()) [[unlikely]] {
      tape_.resize(2 * used_ + 1024);
    }
    std::memcpy(tape_.data() + used_, &value, sizeof(T));
    used_ += sizeof(T);
  }

  [[gnu::always_inline]] void put(Tag tag, size_t number) {
    write<uint8_t>(std::min<size_t>(number, kLarge) << kTagBits | tag);
    if (number > UINT32_MAX)
      throw_input_error("the records hold more than ", UINT32_MAX, " values");
    if (number >= kLarge) write<uint32_t>(number);
  }

  [[gnu::always_inline]] void add(PyObject* value, int depth) {
    if (!PyFloat_CheckExact(prefetching(value))) return add_other(value, depth);
    const double number = PyFloat_AS_DOUBLE(value);
    const bool is_single = std::abs(number) < 1e38 && static_cast<float>(number) == number;
    put(is_single ? kSingle : kDouble, 0);
    is_single ? write(static_cast<float>(number)) : write(number);
  }

  void add_other(PyObject* value, int depth) {
    if (depth > kMaxDepth)
      throw_input_error("a record holds itself, or is over ", kMaxDepth, " levels deep");
    if (PyLong_CheckExact(value)) {
      int overflow = 0;
      const int64_t integer = PyLong_AsLongLongAndOverflow(value, &overflow);
      const bool fits = overflow == 0 && std::in_range<uint32_t>(integer);
      return fits ? put(kInteger, integer) : put(kObject, keep(value));
    }
    if (PyList_CheckExact(value) || PyTuple_CheckExact(value)) {
      const std::span items(PySequence_Fast_ITEMS(value), PySequence_Fast_GET_SIZE(value));
      put(PyList_CheckExact(value) ? kList : kTuple, items.size());
      for (PyObject* item : items) add(item, depth + 1);
    } else if (PyDict_Check(value)) {
      put(kDict, PyDict_GET_SIZE(value));
      PyObject *key = nullptr, *member = nullptr;
      for (Py_ssize_t position = 0; PyDict_Next(value, &position, &key, &member) != 0;) {
        add_key(key);
        add(member, depth + 1);
      }
    } else {
      const size_t at = keep(value);
      if (!PyUnicode_Check(value) && !PyBytes_Check(value)) foreign_.push_back(at);
      put(kObject, at);
    }
  }

  // The same few keys come again and again.
  void add_key(PyObject* key) {
    auto& [known, at] = keys_[std::hash<PyObject*>()(key) % keys_.size()];
    if (known != key) known = key, at = keep(key);
    put(kObject, at);
  }

  size_t keep(PyObject* value) {
    objects_.append(py::handle(value));
    return objects_.size() - 1;
  }

  py::function detach_;
  Buffer<uint8_t> tape_;
  size_t used_ = 0;
  py::list objects_;
  std::vector<size_t> foreign_;  // The objects that may be mutable.
  std::array<std::pair<PyObject*, size_t>, 509> keys_{};
};

class Thawer {
 public:
  Thawer(std::span<const uint8_t> tape, py::list objects)
      : tape_(tape), objects_(std::move(objects)) {}

  py::object next() {
    if (++values_ % (size_t{1} << 16) == 0) check_interrupt();
    const uint32_t head = take<uint8_t>();
    const int64_t number = head >> kTagBits == kLarge ? take<uint32_t>() : head >> kTagBits;
    switch (head % (1U << kTagBits)) {
      case kSingle:
        return py::float_(take<float>());
      case kDouble:
        return py::float_(take<double>());
      case kInteger:
        return py::int_(number);
      case kList:
        return items(number);
      case kTuple:
        return py::tuple(items(number));
      case kDict:
        return members(number);
      default:
        return objects_[number];
    }
  }

 private:
  template <class T>
  T take() {
    if (position_ + sizeof(T) > tape_.size()) throw_input_error("the frozen records are cut short");
    T value;
    std::memcpy(&value, tape_.data() + position_, sizeof(T));
    position_ += sizeof(T);
    return value;
  }

  py::list items(int64_t size) {
    py::list list(size);
    for (int64_t i = 0; i < size; ++i) PyList_SET_ITEM(list.ptr(), i, next().release().ptr());
    return list;
  }

  py::dict members(int64_t size) {
    py::dict dict;
    for (int64_t i = 0; i < size; ++i) {
      const py::object key = next();
      dict[key] = next();
    }
    return dict;
  }

  std::span<const uint8_t> tape_;
  py::list objects_;
  size_t position_ = 0, values_ = 0;
};

}  // namespace

void bind_snapshots(py::module_& module) {
  module.def("read_file", read_file);
  module.def("read_fields", read_fields);
  module.def("freeze", [](const py::list& records, const py::function& detach) {
    return Freezer(detach).freeze(records);
  });
  module.def("thaw", [](const Array<uint8_t>& tape, const py::list& objects) {
    return Thawer(view(tape), objects).next();
  });
}

}  // namespace boxscore::bindings

// Copies of a file or of Python records that later changes cannot reach, for a fraction of what it
// costs to build dicts.
#include <array>
#include <bit>
#include <functional>

#include "bindings/arrays.hpp"
#include "bindings/topics.hpp"
#include "json/source.hpp"
#include "parallel.hpp"

namespace boxscore::bindings {
namespace {

py::array read_file(int descriptor, size_t size) {
  constexpr size_t kBlock = size_t{2} << 20;
  const json::Source source(descriptor, size);
  Buffer<char> content(size);
  without_gil([&] {
    parallel_blocks(size, kBlock, workers_for(size, kBlock), [&](size_t begin, size_t end, size_t) {
      source.read(begin, end - begin, content.data() + begin);
    });
  });
  return to_array_of<uint8_t>(std::move(content), {static_cast<py::ssize_t>(size)});
}

// Frozen records are a tape of words, each a tag in the low bits and a number in the rest. A float
// is followed by its bits, a list by its items, and a dict by its keys and values in turn.
enum Tag : uint8_t { kFloat, kInteger, kList, kTuple, kDict, kObject };
constexpr int kTagBits = 3;
constexpr int kMaxDepth = 200;

class Freezer {
 public:
  explicit Freezer(py::function detach) : detach_(std::move(detach)) {}

  py::tuple freeze(const py::list& records) {
    constexpr size_t kSample = 1024;
    const py::tuple items(records);
    put(kList, std::ssize(items));
    for (size_t row = 0; row < items.size(); ++row) {
      add(PyTuple_GET_ITEM(items.ptr(), row), 0);
      if (row == kSample) tape_.reserve(tape_.size() * (items.size() / kSample + 1) * 5 / 4);
      if (row % kSample == 0) check_interrupt();
    }
    // Python code runs only now, so that nothing can change a container while it is walked.
    for (const size_t at : foreign_) objects_[at] = detach_(objects_[at]);
    return py::make_tuple(to_array(std::move(tape_)), objects_);
  }

 private:
  void put(Tag tag, int64_t number) { tape_.push_back(number * (1 << kTagBits) + tag); }

  [[gnu::always_inline]] void add(PyObject* value, int depth) {
    if (!PyFloat_CheckExact(value)) return add_other(value, depth);
    put(kFloat, 0);
    tape_.push_back(std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(value)));
  }

  void add_other(PyObject* value, int depth) {
    if (depth > kMaxDepth) refuse("a record holds itself, or is over ", kMaxDepth, " levels deep");
    if (PyLong_CheckExact(value)) {
      int overflow = 0;
      const int64_t integer = PyLong_AsLongLongAndOverflow(value, &overflow);
      const bool fits = overflow == 0 && integer >= -kLargest && integer <= kLargest;
      return fits ? put(kInteger, integer) : put(kObject, keep(value));
    }
    if (PyList_CheckExact(value) || PyTuple_CheckExact(value)) {
      const std::span items(PySequence_Fast_ITEMS(value), PySequence_Fast_GET_SIZE(value));
      put(PyList_CheckExact(value) ? kList : kTuple, std::ssize(items));
      for (PyObject* item : items) add(item, depth + 1);
    } else if (PyDict_Check(value)) {
      put(kDict, PyDict_GET_SIZE(value));
      PyObject *key = nullptr, *member = nullptr;
      for (Py_ssize_t position = 0; PyDict_Next(value, &position, &key, &member) != 0;) {
        add_key(key);
        add(member, depth + 1);
      }
    } else {
      const int64_t at = keep(value);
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

  int64_t keep(PyObject* value) {
    objects_.append(py::handle(value));
    return std::ssize(objects_) - 1;
  }

  static constexpr int64_t kLargest = INT64_MAX >> kTagBits;

  py::function detach_;
  Buffer<int64_t> tape_;
  py::list objects_;
  std::vector<size_t> foreign_;  // The objects that may be mutable.
  std::array<std::pair<PyObject*, int64_t>, 509> keys_{};
};

class Thawer {
 public:
  Thawer(std::span<const int64_t> tape, py::list objects)
      : tape_(tape), objects_(std::move(objects)) {}

  py::object next() {
    const int64_t word = take(), number = word >> kTagBits;
    switch (word & ((1 << kTagBits) - 1)) {
      case kFloat:
        return py::float_(std::bit_cast<double>(take()));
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
  int64_t take() {
    if (position_ == tape_.size()) refuse("the frozen records are cut short");
    if (position_ % (size_t{1} << 16) == 0) check_interrupt();
    return tape_[position_++];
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

  std::span<const int64_t> tape_;
  py::list objects_;
  size_t position_ = 0;
};

void bind(py::module_& topic) {
  topic.def("read_file", read_file);
  topic.def("freeze", [](const py::list& records, const py::function& detach) {
    return Freezer(detach).freeze(records);
  });
  topic.def("thaw", [](const Array<int64_t>& tape, const py::list& objects) {
    return Thawer(view(tape), objects).next();
  });
}

const Submodule submodule("snapshots", bind);

}  // namespace
}  // namespace boxscore::bindings

#include "bindings/mask_objects.hpp"

namespace boxscore::bindings {
namespace {

using masks::MaskList;
using masks::MaskSize;
using masks::Polygons;
using masks::RawRle;

const char* type_name_of(py::handle value) { return Py_TYPE(value.ptr())->tp_name; }

// Appends a list or tuple of plain floats and ints, which is several times faster than numpy does
// it. Returns false, and appends nothing, for any other object. This runs no Python code, so the
// list cannot change meanwhile.
bool append_plain_numbers(py::handle sequence, Buffer<double>& numbers) {
  if (!PyList_Check(sequence.ptr()) && !PyTuple_Check(sequence.ptr())) return false;
  PyObject* const* items = PySequence_Fast_ITEMS(sequence.ptr());
  const size_t count = PySequence_Fast_GET_SIZE(sequence.ptr());
  const size_t first = numbers.size();
  numbers.resize(first + count);
  for (size_t at = 0; at < count; ++at) {
    if (PyFloat_CheckExact(items[at])) {
      numbers[first + at] = PyFloat_AS_DOUBLE(items[at]);
      continue;
    }
    int overflow = 0;
    const bool is_integer = PyLong_Check(items[at]);
    if (is_integer) {
      numbers[first + at] = static_cast<double>(PyLong_AsLongLongAndOverflow(items[at], &overflow));
    }
    if (!is_integer || overflow != 0) {
      numbers.resize(first);
      return false;
    }
  }
  return true;
}

// Appends the numbers of a sequence or an array.
void append_numbers(py::handle sequence, const char* name, Buffer<double>& numbers) {
  if (append_plain_numbers(sequence, numbers)) return;
  const auto array = Cast<double>::ensure(sequence);
  if (!array || array.ndim() == 0) {
    throw_input_error(name, " must be a list of numbers only, got ", type_name_of(sequence));
  }
  // Points may be rows, as OpenCV gives them. Wider rows would be misread once flattened.
  const py::ssize_t width = array.shape(array.ndim() - 1);
  if (width > 2 && width < array.size()) {
    throw_input_error(name, " must be flat or have rows of two numbers, got rows of ", width);
  }
  numbers.insert(numbers.end(), array.data(), array.data() + array.size());
}

void read_whole_numbers(py::handle sequence, const char* name, Buffer<double>& numbers) {
  numbers.clear();
  append_numbers(sequence, name, numbers);
  for (const double number : numbers) {
    if (!(number >= 0 && number <= UINT32_MAX) || number != static_cast<uint32_t>(number)) {
      throw_input_error(name, " must hold whole numbers from 0 to 2^32 - 1, got ", number);
    }
  }
}

MaskSize read_height_and_width(py::handle size, Buffer<double>& scratch) {
  read_whole_numbers(size, "mask size", scratch);
  if (scratch.size() != 2)
    throw_input_error("mask size must be [height, width], got ", scratch.size(), " values");
  return masks::checked_mask_size(static_cast<int64_t>(scratch[0]),
                                  static_cast<int64_t>(scratch[1]));
}

// The keys of an RLE dict, created once.
struct RleKeys {
  py::handle size, counts;
};

const RleKeys& rle_keys() {
  static const RleKeys keys{py::str("size").release(), py::str("counts").release()};
  return keys;
}

py::object read_rle_field(py::handle rle, py::handle key) {
  if (!PyDict_Check(rle.ptr())) throw_input_error("an RLE must be a dict, got ", type_name_of(rle));
  PyObject* const value = PyDict_GetItem(rle.ptr(), key.ptr());
  if (value == nullptr) throw_input_error("an RLE must have \"", key.cast<std::string>(), "\"");
  return py::reinterpret_borrow<py::object>(value);
}

// The text of the result points into `counts`, which must outlive it.
RawRle read_rle(py::handle size, py::handle counts, Buffer<double>& scratch) {
  RawRle rle{read_height_and_width(size, scratch), {}, {}};
  if (PyBytes_Check(counts.ptr())) {
    rle.text = {PyBytes_AS_STRING(counts.ptr()),
                static_cast<size_t>(PyBytes_GET_SIZE(counts.ptr()))};
  } else if (PyUnicode_Check(counts.ptr())) {
    if (!PyUnicode_IS_ASCII(counts.ptr())) throw_input_error("RLE counts must be ASCII text");
    rle.text = {static_cast<const char*>(PyUnicode_DATA(counts.ptr())),
                static_cast<size_t>(PyUnicode_GET_LENGTH(counts.ptr()))};
  } else {
    read_whole_numbers(counts, "RLE counts", scratch);
    rle.numbers.assign(scratch.begin(), scratch.end());
  }
  return rle;
}

void append_polygon(py::handle polygon, Polygons& polygons) {
  if (!PySequence_Check(polygon.ptr())) {
    throw_input_error("a polygon must be a list of parts, got ", type_name_of(polygon));
  }
  const py::tuple parts(py::reinterpret_borrow<py::object>(polygon));
  for (const py::handle part : parts) {
    append_numbers(part, "each part of a polygon", polygons.coordinates);
    polygons.first_coordinate.push_back(polygons.coordinates.size());
  }
  polygons.first_part.push_back(polygons.first_coordinate.size() - 1);
}

}  // namespace

MaskSize read_mask_size(py::handle size) {
  Buffer<double> scratch;
  return read_height_and_width(size, scratch);
}

Array<bool> read_crowd_flags(py::handle flags, size_t count) {
  Buffer<double> numbers;
  read_whole_numbers(flags, "crowd flags", numbers);
  if (numbers.size() != count) {
    throw_input_error("crowd flags must be one for each of the ", count, " objects, got ",
                      numbers.size());
  }
  Array<bool> is_crowd(static_cast<py::ssize_t>(count));
  std::copy(numbers.begin(), numbers.end(), is_crowd.mutable_data());
  return is_crowd;
}

MaskList read_rles(const py::tuple& rles, std::string_view name) {
  const RleKeys& keys = rle_keys();
  std::vector<RawRle> raw(rles.size());
  std::vector<py::object> counts(raw.size());  // Keeps the text alive without the GIL.
  Buffer<double> scratch;
  for (size_t index = 0; index < raw.size(); ++index) {
    masks::with_error_context(name, index, [&] {
      const py::handle rle = PyTuple_GET_ITEM(rles.ptr(), index);
      counts[index] = read_rle_field(rle, keys.counts);
      raw[index] = read_rle(read_rle_field(rle, keys.size), counts[index], scratch);
    });
  }
  return without_gil([&] { return masks_from_rles(raw, name); });
}

Polygons read_polygons(const py::tuple& polygons) {
  Polygons read;
  for (size_t index = 0; index < polygons.size(); ++index) {
    masks::with_error_context("polygons", index, [&] { append_polygon(polygons[index], read); });
  }
  return read;
}

py::list write_rles(const MaskList& masks, bool as_bytes) {
  const RleKeys& keys = rle_keys();
  py::list rles(masks.size());
  Buffer<char> text;
  for (size_t index = 0; index < masks.size(); ++index) {
    const masks::Mask& mask = masks[index];
    text.clear();
    masks::append_string(mask.runs, text);
    const py::list size(2);
    size[0] = mask.size.height;
    size[1] = mask.size.width;
    const py::dict rle;
    rle[keys.size] = size;
    rle[keys.counts] = as_bytes ? py::object(py::bytes(text.data(), text.size()))
                                : py::object(py::str(text.data(), text.size()));
    rles[index] = rle;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
  return rles;
}

}  // namespace boxscore::bindings

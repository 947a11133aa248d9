// Reading JSON documents and Python records into columns.
#include <pybind11/stl.h>

#include "base/pages.hpp"
#include "base/parallel.hpp"
#include "bindings/arrays.hpp"
#include "bindings/python_value.hpp"
#include "bindings/submodules.hpp"
#include "io/json/document.hpp"

namespace boxscore::bindings {
namespace {

// `kinds` maps the name of each field to its kind, which may end in " if no bbox".
std::vector<Field> to_fields(const py::handle& kinds) {
  static const std::map<std::string, FieldKind> kKinds{
      {"id", FieldKind::id},           {"number", FieldKind::number},
      {"flag", FieldKind::flag},       {"rotation", FieldKind::rotation},
      {"numbers", FieldKind::numbers}, {"mask", FieldKind::mask}};
  std::vector<Field> fields;
  for (const auto& [name, value] : kinds.cast<py::dict>()) {
    const auto kind = value.cast<std::string>();
    const size_t suffix = kind.find(" if no bbox");
    fields.push_back({.name = name.cast<std::string>(),
                      .kind = kKinds.at(kind.substr(0, suffix)),
                      .replaces_box = suffix != kind.npos});
  }
  return fields;
}

// Returns null and sets an exception for text that is not UTF-8, or an integer too long for Python.
PyObject* to_python(const Id& id) {
  if (id.form == Id::Form::integer) return PyLong_FromLongLong(id.integer);
  if (id.form == Id::Form::long_integer) {
    return PyLong_FromString(std::string(id.text).c_str(), nullptr, 10);
  }
  return PyUnicode_DecodeUTF8(id.text.data(), static_cast<Py_ssize_t>(id.text.size()),
                              "surrogatepass");
}

// The ids in the order of their codes. One that Python cannot represent is a fault of the column.
py::list distinct_ids(Column& column) {
  py::list values(column.ids.size());
  for (size_t code = 0; code < column.ids.size(); ++code) {
    const Id id = column.ids[code];
    PyObject* value = to_python(id);
    if (value == nullptr) {
      PyErr_Clear();
      const auto row =
          std::find(column.cells.begin(), column.cells.end(), static_cast<int32_t>(code));
      column.note_fault(std::min<size_t>(row - column.cells.begin(), column.rows - 1),
                        id.form == Id::Form::text ? "text that is not UTF-8" : "too many digits");
      return py::list();
    }
    PyList_SET_ITEM(values.ptr(), code, value);
  }
  return values;
}

// The arrays of a column, in the order of the fields of Ids, Lists or Masks in Python. Those of
// lists and masks are followed by the divisor of their numbers, which is None if they are not
// packed.
py::tuple values_of(Column& column) {
  if (column.kind == FieldKind::id) {
    const py::list ids = distinct_ids(column);
    return py::make_tuple(to_array(std::move(column.cells)), ids);
  }
  const py::array numbers = column.divisor ? py::array(to_array(std::move(column.packed)))
                                           : py::array(to_array(std::move(column.numbers)));
  if (column.kind == FieldKind::numbers)
    return py::make_tuple(numbers, to_array(std::move(column.cells)), column.divisor);
  if (column.kind != FieldKind::mask) return py::make_tuple(numbers);
  return py::make_tuple(to_rows<int64_t>(std::move(column.masks)), numbers,
                        to_rows<uint8_t>(std::move(column.text)).attr("ravel")(), column.divisor);
}

// Returns (rows, {name: (values, missing rows)}, {name: (row, description of the fault)}).
py::tuple to_python(Columns& columns) {
  const py::dict values, faults;
  for (Column& column : columns) {
    const py::str name(column.name);
    if (column.rows > 0 && !column.fault) {
      values[name] = py::make_tuple(values_of(column), to_array(std::move(column.missing)));
    }
    if (column.fault) faults[name] = py::make_tuple(column.fault->row, column.fault->description);
  }
  return py::make_tuple(columns.rows, values, faults);
}

// `source` is bytes in memory, or the (descriptor, size) of an open file.
py::dict read_json(const py::object& source, const py::dict& lists, std::set<std::string> texts,
                   size_t chunk_bytes) {
  json::Request request{{}, std::move(texts), chunk_bytes};
  for (const auto& [name, kinds] : lists) {
    request.lists[name.cast<std::string>()] = to_fields(kinds);
  }
  const auto read = [&](const json::Source& opened) {
    return without_gil([&] { return json::read_document(opened, request); });
  };
  json::Document document;
  if (py::isinstance<py::tuple>(source)) {
    const auto [descriptor, size] = source.cast<std::pair<int, size_t>>();
    document = read(json::Source(descriptor, size));
  } else {
    const Array<uint8_t> bytes{py::memoryview(source)};
    document = read(json::Source(std::string_view(view_as<char>(bytes).data(), bytes.size())));
  }

  py::dict sections;
  for (auto& [name, columns] : document.lists) sections[py::str(name)] = to_python(columns);
  for (const auto& [name, text] : document.texts) {
    sections[py::str(document.lists.contains(name) ? name + " as text" : name)] = py::bytes(text);
  }
  return sections;
}

// Calls `read(item, row)` for each item of a list, which fills that row of `columns`.
template <class Read>
py::tuple read_rows(const py::list& items, Columns& columns, const Read& read) {
  constexpr size_t kBlockRows = 1024;
  if (items.size() > kMaxRows) throw_input_error("more than ", kMaxRows, " records");
  PythonValue(items.ptr()).each_item([&](PythonValue& item) {
    read(item, columns.rows);
    ++columns.rows;
    if (columns.rows == kBlockRows) {  // The first block shows how much room the rest will need.
      columns.reserve_like(columns, 1.5 * static_cast<double>(items.size()) / kBlockRows);
    }
    if (columns.rows % kBlockRows == 0) check_interrupt();
  });
  columns.finish();
  return to_python(columns);
}

// Reads a list of dicts. Errors call the list `name`.
py::tuple read_records(const py::list& records, const py::dict& kinds, const std::string& name) {
  Columns columns(to_fields(kinds));
  // Records tend to share their key objects, in the same order. Remembering the column of the key
  // at each position is quicker than looking every key up.
  struct KnownKey {
    py::object key;
    size_t column = Columns::kNotFound;
  };
  std::array<KnownKey, 32> known_keys;
  return read_rows(records, columns, [&](PythonValue& record, size_t row) {
    prefetch_records(records, row);
    if (record.type() != ValueType::object) {
      throw_input_error(name, "[", row, "]: a record must be a dict, got ", name_of(record.type()));
    }
    PyObject *key = nullptr, *member = nullptr;
    Py_ssize_t position = 0;
    for (size_t index = 0; PyDict_Next(record.get(), &position, &key, &member) != 0; ++index) {
      KnownKey& known = known_keys[index % known_keys.size()];
      if (known.key.ptr() != key) {
        known.key = py::reinterpret_borrow<py::object>(key);
        known.column =
            PyUnicode_Check(key) ? columns.find(PythonValue(key).text()) : Columns::kNotFound;
      }
      if (known.column == Columns::kNotFound) continue;
      PythonValue value(member);
      FieldReader<PythonValue>(columns[known.column], row).read(value);
    }
    if (columns.lacks_box(row)) read_box_replacements(record, columns, row);
  });
}

// Reads a list of values into the one column that `kind` names.
py::tuple read_values(const py::list& values, const py::dict& kind) {
  if (kind.size() != 1) throw_input_error("kind must name one field, got ", kind.size());
  Columns columns(to_fields(kind));
  return read_rows(values, columns, [&](PythonValue& value, size_t row) {
    FieldReader<PythonValue>(columns[0], row).read(value);
  });
}

// Returns (codes, distinct ids), without the sort that numpy's `unique` needs.
py::tuple encode_ids(const Array<int64_t>& ids) {
  Column column(Field{"id", FieldKind::id});
  column.cells.reserve(ids.size());
  for (const int64_t id : view(ids)) column.cells.push_back(column.ids.code(id));
  return values_of(column);
}

// Returns `table[code]` for each code, or -1 if it is out of range. numpy's `take` would first
// widen the codes to 64 bits.
Array<int32_t> look_up(const Array<int32_t>& codes, const Array<int32_t>& table) {
  const auto from = view(codes), values = view(table);
  Buffer<int32_t> result(from.size());
  constexpr size_t kBlock = size_t{1} << 15;
  const size_t workers = workers_for(from.size(), kBlock);
  without_gil([&] {
    parallel_blocks(from.size(), kBlock, workers, [&](size_t begin, size_t end, size_t) {
      prefault(result.data() + begin, (end - begin) * sizeof(int32_t));
      for (size_t row = begin; row < end; ++row) {
        result[row] = static_cast<size_t>(from[row]) < values.size() ? values[from[row]] : -1;
      }
    });
  });
  return to_array(std::move(result));
}

// Returns packed coordinates as doubles.
Array<double> unpack(const Array<float>& packed, double divisor) {
  const Coordinates coordinates(view(packed), divisor);
  Buffer<double> values(coordinates.size());
  constexpr size_t kBlock = size_t{1} << 15;
  const size_t workers = workers_for(values.size(), 4 * kBlock);
  without_gil([&] {
    parallel_blocks(values.size(), kBlock, workers, [&](size_t begin, size_t end, size_t) {
      prefault(values.data() + begin, (end - begin) * sizeof(double));
      coordinates.read(begin, std::span(values).subspan(begin, end - begin));
    });
  });
  return to_array(std::move(values), {packed.shape(), packed.shape() + packed.ndim()});
}

}  // namespace

void bind_reading(py::module_& module) {
  module.def("read_json", read_json, py::arg("source"), py::arg("lists"), py::arg("texts"),
             py::arg("chunk_bytes") = json::kChunkBytes);
  module.def("read_records", read_records);
  module.def("read_values", read_values);
  module.def("encode_ids", encode_ids);
  module.def("look_up", look_up);
  module.def("unpack", unpack);
}

}  // namespace boxscore::bindings

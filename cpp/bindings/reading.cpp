// JSON documents and Python records, as columns.
#include <pybind11/stl.h>

#include "base/parallel.hpp"
#include "bindings/arrays.hpp"
#include "bindings/python_value.hpp"
#include "bindings/submodules.hpp"
#include "io/json/document.hpp"

namespace boxscore::bindings {
namespace {

std::vector<Field> to_fields(const py::handle& kinds) {
  static const std::map<std::string, FieldKind> kKinds{{"id", FieldKind::id},
                                                       {"number", FieldKind::number},
                                                       {"flag", FieldKind::flag},
                                                       {"numbers", FieldKind::numbers},
                                                       {"mask", FieldKind::mask}};
  std::vector<Field> fields;
  for (const auto& [name, kind] : kinds.cast<py::dict>()) {
    fields.push_back({name.cast<std::string>(), kKinds.at(kind.cast<std::string>())});
  }
  return fields;
}

// Null, with an exception set, for text that is not UTF-8 and for integers of thousands of digits.
PyObject* to_python(const Id& id) {
  if (id.form == Id::Form::integer) return PyLong_FromLongLong(id.integer);
  if (id.form == Id::Form::long_integer) {
    return PyLong_FromString(std::string(id.text).c_str(), nullptr, 10);
  }
  return PyUnicode_DecodeUTF8(id.text.data(), static_cast<Py_ssize_t>(id.text.size()),
                              "surrogatepass");
}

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

py::tuple values_of(Column& column) {
  if (column.kind == FieldKind::id) {
    const py::list ids = distinct_ids(column);
    return py::make_tuple(to_array(std::move(column.cells)), ids);
  }
  const py::array numbers = to_array(std::move(column.numbers));
  if (column.kind == FieldKind::numbers)
    return py::make_tuple(numbers, to_array(std::move(column.cells)));
  if (column.kind != FieldKind::mask) return py::make_tuple(numbers);
  return py::make_tuple(to_rows<int64_t>(std::move(column.masks)), numbers,
                        to_rows<uint8_t>(std::move(column.text)).attr("ravel")());
}

// (rows, {name: (values, missing rows)}, {name: (row, what stood there)}).
py::tuple to_python(Table& table) {
  const py::dict columns, faults;
  for (Column& column : table.columns) {
    const py::str name(column.name);
    if (column.rows > 0 && !column.fault) {
      columns[name] = py::make_tuple(values_of(column), to_array(std::move(column.missing)));
    }
    if (column.fault) faults[name] = py::make_tuple(column.fault->row, column.fault->found);
  }
  return py::make_tuple(table.rows, columns, faults);
}

py::dict read_json(const py::object& source, const py::dict& tables, std::set<std::string> texts,
                   size_t piece_bytes) {
  json::Request request{{}, std::move(texts), piece_bytes};
  for (const auto& [name, kinds] : tables)
    request.tables[name.cast<std::string>()] = to_fields(kinds);
  const bool is_file = py::isinstance<py::tuple>(source);
  const Array<uint8_t> bytes(is_file ? py::object(Array<uint8_t>(0)) : py::memoryview(source));
  const json::Source opened =
      is_file ? std::make_from_tuple<json::Source>(source.cast<std::pair<int, size_t>>())
              : json::Source(std::string_view(view_as<char>(bytes).data(), bytes.size()));
  json::Document document = without_gil([&] { return json::read_document(opened, request); });

  py::dict sections;
  for (auto& [name, table] : document.tables) sections[py::str(name)] = to_python(table);
  for (const auto& [name, text] : document.texts) sections[py::str(name)] = py::bytes(text);
  return sections;
}

// Calls `read(item, row)` for each item of a list, which fills that row of `table`.
template <class Read>
py::tuple read_rows(const py::list& items, Table& table, const Read& read) {
  constexpr size_t kSample = 1024;
  if (items.size() > kMaxRows) throw_input_error("more than ", kMaxRows, " records");
  PythonValue(items.ptr()).each_item([&](PythonValue& item) {
    read(item, table.rows);
    if (++table.rows % kSample != 0) return;
    if (table.rows == kSample)
      table.reserve_like(table, 1.5 * static_cast<double>(items.size()) / kSample);
    check_interrupt();
  });
  table.finish();
  return to_python(table);
}

py::tuple read_records(const py::list& records, const py::dict& kinds, const std::string& name) {
  Table table(to_fields(kinds));
  // Records tend to have the very same key objects in the same order, so the column found for the
  // key at each position is remembered, which is quicker than looking every field up.
  std::array<std::pair<py::object, size_t>, 32> known;
  return read_rows(records, table, [&](const PythonValue& record, size_t row) {
    prefetch_records(records, row);
    if (record.type() != ValueType::object) {
      throw_input_error(name, "[", row, "]: a record must be a dict, got ", name_of(record.type()));
    }
    PyObject *key = nullptr, *found = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(record.get(), &at, &key, &found) != 0;) {
      auto& [last_key, column] = known[at % known.size()];
      if (last_key.ptr() != key) {
        last_key = py::reinterpret_borrow<py::object>(key);
        column = PyUnicode_Check(key) ? table.find(PythonValue(key).text()) : table.columns.size();
      }
      if (column == table.columns.size()) continue;
      PythonValue value(found);
      FieldReader<PythonValue>(table.columns[column], row).read(value);
    }
  });
}

py::tuple read_values(const py::list& values, const py::dict& kind) {
  Table table(to_fields(kind));
  return read_rows(values, table, [&](PythonValue& value, size_t row) {
    FieldReader<PythonValue>(table.columns.at(0), row).read(value);
  });
}

// (codes, distinct ids), without the sort that numpy's `unique` needs.
py::tuple encode_ids(const Array<int64_t>& ids) {
  Column column(Field{"id", FieldKind::id});
  column.cells.reserve(ids.size());
  for (const int64_t id : view(ids)) column.cells.push_back(column.ids.code(id));
  return values_of(column);
}

// numpy's `take` would first widen the codes to 64 bits.
Array<int32_t> look_up(const Array<int32_t>& codes, const Array<int32_t>& table) {
  const auto from = view(codes), values = view(table);
  Buffer<int32_t> found(from.size());
  constexpr size_t kBlock = size_t{1} << 16;
  const size_t workers = workers_for(from.size(), kBlock);
  without_gil_if(workers > 1, [&] {
    parallel_blocks(from.size(), kBlock, workers, [&](size_t begin, size_t end, size_t) {
      for (size_t row = begin; row < end; ++row) {
        found[row] = static_cast<size_t>(from[row]) < values.size() ? values[from[row]] : -1;
      }
    });
  });
  return to_array(std::move(found));
}

}  // namespace

void bind_reading(py::module_& module) {
  module.def("read_json", read_json, py::arg("source"), py::arg("tables"), py::arg("texts"),
             py::arg("piece_bytes") = json::kPieceBytes);
  module.def("read_records", read_records);
  module.def("read_values", read_values);
  module.def("encode_ids", encode_ids);
  module.def("look_up", look_up);
}

}  // namespace boxscore::bindings

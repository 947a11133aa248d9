// Label files, as rows of cells.
#include <pybind11/stl.h>

#include <cerrno>
#include <functional>
#include <utility>

#include "bindings/arrays.hpp"
#include "bindings/submodules.hpp"
#include "io/labels/lines.hpp"
#include "io/labels/xml.hpp"

namespace boxscore::bindings {
namespace {

using folders::Expat;
using folders::Paths;

// Runs `read(paths)` without the GIL, and gives its errors the path of their file.
template <class Read>
auto with_files(const py::list& paths, const Read& read) {
  std::vector<std::string> encoded;
  encoded.reserve(paths.size());
  for (const py::handle path : paths) {
    PyObject* bytes = nullptr;
    if (PyUnicode_FSConverter(path.ptr(), static_cast<void*>(&bytes)) == 0)
      throw py::error_already_set();
    encoded.emplace_back(py::reinterpret_steal<py::bytes>(bytes));
  }
  try {
    return without_gil([&] { return read(encoded); });
  } catch (const folders::FileError& error) {
    const py::object path = paths[error.file];
    if (error.system_error != 0) {
      errno = error.system_error;
      PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, path.ptr());
    } else {
      const py::object type = py::module_::import("boxscore._core").attr("InputError");
      PyErr_Format(type.ptr(), "%S: %s", path.ptr(), error.what());
    }
    throw py::error_already_set();
  }
}

// (rows, text, numbers).
py::tuple to_python(folders::Sheet&& sheet) {
  std::vector<py::ssize_t> bytes{std::ssize(sheet.text)};
  return py::make_tuple(to_rows<int64_t>(std::move(sheet.rows)),
                        to_array_of<uint8_t>(std::move(sheet.text), std::move(bytes)),
                        to_array(std::move(sheet.numbers)));
}

py::bytes read_file(const py::str& path, std::optional<size_t> most_bytes) {
  Buffer<char> buffer;
  return with_files(py::make_tuple(path), [&](Paths paths) {
    return folders::read_file(paths, 0, most_bytes.value_or(SIZE_MAX), buffer);
  });
}

py::tuple read_lines(const py::list& paths) {
  return to_python(with_files(paths, folders::read_lines));
}

bool find_encoding(Expat::OnEncoding ask_python, const char* name, Expat::Encoding* encoding) {
  const py::gil_scoped_acquire held;
  if (ask_python(nullptr, name, encoding) != 0) {
    if (encoding->convert == nullptr) return true;
    // Some Pythons offer a converter for several bytes, which expat would call without the GIL.
    if (const auto release = std::exchange(encoding->release, nullptr)) release(encoding->data);
    return false;
  }
  // These say that the encoding is unknown, or takes several bytes for a character.
  if (PyErr_ExceptionMatches(PyExc_LookupError) == 0 &&
      PyErr_ExceptionMatches(PyExc_ValueError) == 0) {
    throw py::error_already_set();
  }
  PyErr_Clear();
  return false;
}

Expat import_expat() {
  const auto* table =
      static_cast<const folders::ExpatTable*>(PyCapsule_Import("pyexpat.expat_CAPI", 0));
  if (table == nullptr) throw py::error_already_set();
  if (!std::string_view(table->magic).starts_with("pyexpat.expat_CAPI 1.") ||
      static_cast<size_t>(table->size) < sizeof *table) {
    throw py::import_error(describe("cannot read XML with this Python's ", table->magic));
  }
  return {*table, std::bind_front(find_encoding, table->python_encoding_handler)};
}

using Selection = std::pair<std::string, std::vector<std::string>>;

py::tuple read_xml(const py::list& paths, const Selection& root, const Selection& record) {
  const Expat expat = import_expat();
  auto [roots, records] = with_files(paths, [&](Paths encoded) {
    return folders::read_xml(expat, encoded, {root.first, root.second},
                             {record.first, record.second});
  });
  return py::make_tuple(to_python(std::move(roots)), to_python(std::move(records)));
}

// (codes, distinct labels with a line feed after each), given rows and text as they were read.
py::tuple encode_labels(const Array<int64_t>& rows, const Array<uint8_t>& text,
                        const Array<int64_t>& ranges) {
  const auto listed = view_as<folders::Row>(rows);
  view(ranges, 2 * listed.size(), "ranges");
  IdDictionary dictionary;
  Buffer<int32_t> codes = without_gil([&] {
    return folders::encode_labels(listed, view_as<char>(text).data(),
                                  view_as<folders::CellRange>(ranges), dictionary);
  });
  std::string labels;
  for (size_t code = 0; code < dictionary.size(); ++code)
    labels.append(dictionary[code].text) += '\n';
  return py::make_tuple(to_array(std::move(codes)), py::bytes(labels));
}

}  // namespace

void bind_folders(py::module_& module) {
  module.def("read_file", read_file);
  module.def("read_lines", read_lines);
  module.def("read_xml", read_xml);
  module.def("encode_labels", encode_labels);
}

}  // namespace boxscore::bindings

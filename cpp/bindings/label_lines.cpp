// The lines of label files and of tables, as rows of cells.
#include <cerrno>
#include <string>
#include <utility>

#include "bindings/arrays.hpp"
#include "bindings/submodules.hpp"
#include "io/labels/lines.hpp"
#include "io/labels/table.hpp"

namespace boxscore::bindings {
namespace {

// Returns (rows, text, numbers).
py::tuple lines_to_arrays(labels::ParsedLines lines) {
  std::vector<py::ssize_t> text_shape{std::ssize(lines.text)};
  return py::make_tuple(to_rows<int64_t>(std::move(lines.rows)),
                        to_array_of<uint8_t>(std::move(lines.text), std::move(text_shape)),
                        to_array(std::move(lines.numbers)));
}

// The paths are bytes, as `os.fsencode` gives them.
py::tuple read_lines(const py::list& paths) {
  std::vector<std::string> encoded;
  for (const py::handle path : paths) encoded.push_back(path.cast<std::string>());
  try {
    return lines_to_arrays(without_gil([&] { return labels::read_lines(encoded); }));
  } catch (const labels::FileError& error) {
    errno = error.code().value();
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, encoded[error.file].c_str());
    throw py::error_already_set();
  }
}

py::tuple split_table(std::string_view content, char delimiter, int64_t first_line) {
  return lines_to_arrays(
      without_gil([&] { return labels::split_table(content, delimiter, first_line); }));
}

// Returns each row's code, and the distinct labels with a line feed after each. `rows` and `text`
// come from `read_lines` or `split_table`.
py::tuple encode_labels(const Array<int64_t>& rows, const Array<uint8_t>& text,
                        const Array<int64_t>& ranges) {
  const auto row_view = view_as<labels::Row>(rows);
  if (ranges.size() != 2) view(ranges, 2 * row_view.size(), "ranges");
  IdDictionary dictionary;
  Buffer<int32_t> codes = without_gil([&] {
    return labels::encode_labels(row_view, view_as<char>(text).data(),
                                 view_as<labels::CellRange>(ranges), dictionary);
  });
  std::string distinct;
  for (size_t code = 0; code < dictionary.size(); ++code) {
    distinct.append(dictionary[code].text).push_back('\n');
  }
  return py::make_tuple(to_array(std::move(codes)), py::bytes(distinct));
}

// Returns a matrix with a row for each of `rows`. It and `numbers` come from `split_table`.
Array<double> take_numbers(const Array<int64_t>& rows, const Array<double>& numbers,
                           const Array<int64_t>& first_cells, const Array<int64_t>& columns) {
  const auto row_view = view_as<labels::Row>(rows);
  const auto starts = view(first_cells, row_view.size(), "first_cells");
  Buffer<double> values = without_gil(
      [&] { return labels::take_numbers(row_view, numbers.data(), starts.data(), view(columns)); });
  return to_array(std::move(values), {std::ssize(row_view), columns.size()});
}

}  // namespace

void bind_label_lines(py::module_& module) {
  module.def("read_lines", read_lines);
  module.def("split_table", split_table);
  module.def("encode_labels", encode_labels);
  module.def("take_numbers", take_numbers);
}

}  // namespace boxscore::bindings

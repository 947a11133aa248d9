// Label files as rows of cells: a row for each line that is not blank, and a cell for each word.
// What the cells mean is left to the formats in Python.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "base/buffer.hpp"
#include "io/columns/ids.hpp"

namespace boxscore::labels {

// Python sees a row as four int64.
struct Row {
  int64_t file;    // The index of its file.
  int64_t line;    // Its line number, from 1.
  int64_t width;   // The number of its cells.
  int64_t offset;  // Where its first cell begins in the text.
};

struct Lines {
  // Appends the lines of a file, which may begin with a byte order mark.
  void add_file(size_t file, std::string_view content);

  Buffer<Row> rows;
  Buffer<char> text;  // All cells, each followed by a line feed.
};

struct ParsedLines : Lines {
  Buffer<double> numbers;  // The value of each cell, as `parse_cells` gives it.
};

// A file could not be read. A path need not be valid text, so it is given by its index.
struct FileError : std::system_error {
  FileError(const std::system_error& cause, size_t index) : std::system_error(cause), file(index) {}

  size_t file;
};

// Reads and parses files on several threads. Rows keep the order of `paths`. Throws FileError.
ParsedLines read_lines(std::span<const std::string> paths);

// Concatenates the parts, and parses the numbers in their cells.
ParsedLines parse_lines(std::vector<Lines> parts);

// The cells [begin, end) of a row.
struct CellRange {
  int64_t begin, end;
};

// Joins a range of each row's cells with spaces, which gives a label such as "traffic light".
// There is a range for each row, or one for all. Sets `labels` to the distinct labels in order of
// appearance, and returns each row's code in it.
Buffer<int32_t> encode_labels(std::span<const Row> rows, const char* text,
                              std::span<const CellRange> ranges, IdDictionary& labels);

// Returns the numbers in `columns` of each row, row by row, with NaN where a row is too short.
// `first_cells` gives the index of each row's first cell in `numbers`.
Buffer<double> take_numbers(std::span<const Row> rows, const double* numbers,
                            const int64_t* first_cells, std::span<const int64_t> columns);

}  // namespace boxscore::labels

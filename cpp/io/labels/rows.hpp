// What label files hold, before a format gives it meaning: rows of cells, which are text.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "io/columns/ids.hpp"

namespace boxscore::folders {

struct Row {
  int64_t file;
  int64_t place;   // Which line or record of the file it is, from 1.
  int64_t width;   // How many cells it has.
  int64_t offset;  // Where in the text they begin.
};

// The cells stand end to end in `text`, each with a line feed after it.
struct Rows {
  void add_row(size_t file, int64_t place) {
    rows.push_back({static_cast<int64_t>(file), place, 0, std::ssize(text)});
  }

  // Each adds a cell to the last row: one word, or any number with a space between them.
  void add_word(std::string_view word) {
    extend(text, word);
    text.push_back('\n');
    ++rows.back().width;
  }
  void add_words(std::string_view words);

  Buffer<Row> rows;
  Buffer<char> text;
};

struct Sheet : Rows {
  // For each cell, what Python's `float` makes of it, without underscores or digits of other
  // scripts. It is NaN for a word, -infinity for an empty cell, and infinity for any number that
  // is not finite.
  Buffer<double> numbers;
};

// Puts the parts end to end, and reads their numbers.
Sheet to_sheet(std::vector<Rows> parts);

// Cells [begin, end) of a row.
struct CellRange {
  int64_t begin, end;
};

// Joins a range of each row's cells with spaces. Returns the codes of these labels in `labels`.
Buffer<int32_t> encode_labels(std::span<const Row> rows, const char* text,
                              std::span<const CellRange> ranges, IdDictionary& labels);

}  // namespace boxscore::folders

// The numbers in the cells of label files. Every cell is followed by a line feed, and the text is
// padded as io/json/characters.hpp says.
#pragma once

#include <bit>
#include <span>

#include "io/json/characters.hpp"

namespace boxscore::labels {

// The line feed after the cell that `position` is in.
inline const char* cell_end(const char* position) {
  for (;; position += 32) {
    const uint64_t line_feeds = json::test_32(position, [](auto c) { return c == '\n'; });
    if (line_feeds != 0) return position + std::countr_zero(line_feeds);
  }
}

// Parses `numbers.size()` cells as Python's `float` would, but without underscores or digits of
// other scripts. A cell that is no number gives NaN, and a number that is not finite, even "nan",
// gives infinity.
void parse_cells(const char* first_cell, std::span<double> numbers);

}  // namespace boxscore::labels

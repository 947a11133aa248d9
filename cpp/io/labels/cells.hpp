// The numbers in the cells of label files. Every cell is followed by a line feed.
#pragma once

#include <span>

namespace boxscore::labels {

// The line feed after the cell that `position` is in.
inline const char* cell_end(const char* position) {
  while (*position != '\n') ++position;
  return position;
}

// Parses `numbers.size()` cells as Python's `float` would, but without underscores or digits of
// other scripts. A cell that is no number gives NaN, and a number that is not finite, even "nan",
// gives infinity. The text must be padded as io/json/characters.hpp says.
void parse_cells(const char* first_cell, std::span<double> numbers);

}  // namespace boxscore::labels

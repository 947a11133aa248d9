// CSV and TSV as rows of cells, in the layout of label files.
#pragma once

#include <cstdint>
#include <string_view>

#include "io/labels/lines.hpp"

namespace boxscore::labels {

// Splits a table whose first line has the number `first_line`, and parses the numbers in it.
//
// Quotes are those of RFC 4180: a cell that begins with one may hold delimiters, line ends and
// doubled quotes. A line end in a cell becomes a space, spaces around a cell are dropped, and so is
// a row whose cells are all empty. Throws InputError for a quote that is never closed.
ParsedLines split_table(std::string_view content, char delimiter, int64_t first_line);

}  // namespace boxscore::labels

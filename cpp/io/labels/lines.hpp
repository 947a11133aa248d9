#pragma once

#include "io/labels/files.hpp"
#include "io/labels/rows.hpp"

namespace boxscore::folders {

// A row for each line that is not blank, with a cell for each word. Throws FileError.
Sheet read_lines(Paths paths);

}  // namespace boxscore::folders

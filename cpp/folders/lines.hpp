#pragma once

#include "folders/files.hpp"
#include "folders/rows.hpp"

namespace boxscore::folders {

// A row for each line that is not blank, with a cell for each word. Throws FileError.
Sheet read_lines(Paths paths);

}  // namespace boxscore::folders

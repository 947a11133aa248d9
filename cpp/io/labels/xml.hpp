// The text of chosen elements of XML files.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "io/labels/expat.hpp"
#include "io/labels/files.hpp"
#include "io/labels/rows.hpp"

namespace boxscore::folders {

constexpr size_t kMaxXmlBytes = size_t{64} << 20;
constexpr size_t kMaxXmlDepth = 256;

// Each element with this tag gives a row, with a cell for each path, such as "bndbox/xmin". A step
// of a path leads to the first child with that tag. The cell holds the words before that element's
// own first child, with a space between them, and is empty if there is no such element.
struct Selection {
  std::string tag;
  std::vector<std::string> paths;
};

// The rows of the root, which must be as `root` says, and of the `record`s at any depth below it.
// Throws FileError, also for a file that declares an entity.
std::array<Sheet, 2> read_xml(const Expat& expat, Paths paths, const Selection& root,
                              const Selection& record);

}  // namespace boxscore::folders

#pragma once

#include "buffer.hpp"
#include "detection/overlaps.hpp"

namespace boxscore::detection {

// The overlap of every detection with every object, in one row for each object.
Buffer<double> overlap_matrix(const Geometry& geometry);

}  // namespace boxscore::detection

// The kernel that intersects quadrilaterals.
#pragma once

#include <cstddef>

namespace boxscore::simd {

// Four corners in order, wound from the x axis towards the y axis, whose edges do not cross. A
// triangle repeats a corner. The corners are relative to a nearby origin, so that a small shape at
// large coordinates loses no precision.
struct Outline {
  double x[4], y[4];
  double origin_x, origin_y;
};

struct QuadKernels {
  // Writes the area that `outline` shares with each of `others`. All targets round identically.
  void (*shared_areas)(const Outline& outline, const Outline* const* others, size_t count,
                       double* out);

  static const QuadKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

#pragma once

#include <cstddef>

namespace boxscore::simd {

// Four corners in order, wound from the x axis towards the y axis, whose sides do not cross. A
// triangle repeats a corner. They are measured from a point nearby, so that a small shape far out
// keeps its digits.
struct Outline {
  double x[4], y[4];
  double origin_x, origin_y;
};

struct QuadKernels {
  // Writes the area inside both `outline` and each of `others`. Every target gives the same bits.
  void (*shared_areas)(const Outline& outline, const Outline* const* others, size_t count,
                       double* out);

  static const QuadKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

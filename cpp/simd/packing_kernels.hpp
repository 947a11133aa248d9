// Packing doubles into float32, as io/columns/coordinates.hpp describes.
#pragma once

#include <cstddef>

namespace boxscore::simd {

struct PackingKernels {
  // Whether all values are finite, and come back unchanged from being packed with `divisor`.
  bool (*can_pack)(const double* values, size_t count, double divisor);
  void (*pack)(const double* values, size_t count, double divisor, float* packed);

  static const PackingKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

// KID's pass over every pair of samples, which follows the matrix product of their features.
#pragma once

#include <cstddef>

namespace boxscore::simd {

template <class T>
struct FeatureKernelsFor {
  // Writes (product * scale + 1)^3, in double precision, for each of `count` products.
  void (*cubic_kernel)(const T* products, size_t count, double scale, double* out);
};

struct FeatureKernels : FeatureKernelsFor<float>, FeatureKernelsFor<double> {
  static const FeatureKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

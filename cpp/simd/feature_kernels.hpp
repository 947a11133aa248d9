// Passes over features and their matrix products, for the metrics of generated images.
#pragma once

#include <cstddef>
#include <cstdint>

namespace boxscore::simd {

template <class T>
struct FeatureKernelsFor {
  // Writes (product * scale + 1)^3, in double precision, for each of `count` products.
  void (*cubic_kernel)(const T* products, size_t count, double scale, double* out);
  // Returns |a - b|^2 in double precision, summed in the same order on every target.
  double (*squared_distance)(const T* a, const T* b, size_t count);
};

struct FeatureKernels : FeatureKernelsFor<float>, FeatureKernelsFor<double> {
  // Writes each i at which products[i] >= terms[i] + term, and returns how many there are.
  size_t (*find_at_least)(const float* products, const float* terms, float term, size_t count,
                          uint32_t* out);

  static const FeatureKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

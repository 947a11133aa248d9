#include "simd/feature_kernels.hpp"

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {

// Compilers vectorize this loop.
template <class T>
void cubic_kernel(const T* __restrict products, size_t count, double scale,
                  double* __restrict out) {
  for (size_t i = 0; i < count; ++i) {
    const double base = products[i] * scale + 1;
    out[i] = base * base * base;
  }
}

template <class T>
double squared_distance(const T* a, const T* b, size_t count) {
  constexpr size_t kSums = 32;  // Separate sums let compilers vectorize the first loop.
  double sums[kSums] = {};
  size_t i = 0;
  for (; i + kSums <= count; i += kSums) {
    for (size_t lane = 0; lane < kSums; ++lane) {
      const double difference = static_cast<double>(a[i + lane]) - b[i + lane];
      sums[lane] += difference * difference;
    }
  }
  double total = 0;
  for (; i < count; ++i) {
    const double difference = static_cast<double>(a[i]) - b[i];
    total += difference * difference;
  }
  for (const double sum : sums) total += sum;
  return total;
}

size_t find_at_least(const float* products, const float* terms, float term, size_t count,
                     uint32_t* out) {
  size_t found = 0, i = 0;
  for (; i + kLanes<float> <= count; i += kLanes<float>) {
    uint64_t mask = bits(load(products + i) >= load(terms + i) + term);
    for (; mask != 0; mask &= mask - 1) out[found++] = i + __builtin_ctzll(mask);
  }
  for (; i < count; ++i) {
    if (products[i] >= terms[i] + term) out[found++] = i;
  }
  return found;
}

}  // namespace

const FeatureKernels FeatureKernels::BOXSCORE_TARGET{
    {simd::cubic_kernel<float>, simd::squared_distance<float>},
    {simd::cubic_kernel<double>, simd::squared_distance<double>},
    simd::find_at_least};

}  // namespace boxscore::simd

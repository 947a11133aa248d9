#include "simd/feature_kernels.hpp"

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

}  // namespace

const FeatureKernels FeatureKernels::BOXSCORE_TARGET{{simd::cubic_kernel<float>},
                                                     {simd::cubic_kernel<double>}};

}  // namespace boxscore::simd

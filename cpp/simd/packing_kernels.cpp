#include "simd/packing_kernels.hpp"

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {

using Floats [[gnu::vector_size(kVectorBytes / 2)]] = float;

bool can_pack(const double* values, size_t count, double divisor) {
  for (size_t at = 0; at < count; at += kLanes<double>) {
    const Vec<double> given = load_some(values + at, count - at);
    const Floats packed = __builtin_convertvector(given * divisor, Floats);
    Vec<double> unpacked = __builtin_convertvector(packed, Vec<double>);
    if (divisor != 1) unpacked /= divisor;
    if (bits(unpacked - given != 0) != 0) return false;  // An infinity gives NaN.
  }
  return true;
}

void pack(const double* values, size_t count, double divisor, float* packed) {
  for (size_t i = 0; i < count; ++i) packed[i] = static_cast<float>(values[i] * divisor);
}

}  // namespace

const PackingKernels PackingKernels::BOXSCORE_TARGET{simd::can_pack, simd::pack};

}  // namespace boxscore::simd

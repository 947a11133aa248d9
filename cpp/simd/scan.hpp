// Moving data across the lanes of a vector: widening, packing and running sums.
#pragma once

#include <utility>

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {  // NOLINT(misc-anonymous-namespace-in-header)

// Loads one byte into each lane.
inline Vec<int32_t> load_widened(const uint8_t* from) {
#if defined(__AVX512F__)
  return (Vec<int32_t>)_mm512_maskz_cvtepu8_epi32(0xffff, _mm_loadu_si128((const __m128i*)from));
#elif defined(__AVX2__)
  return (Vec<int32_t>)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i*)from));
#else
  int32_t word = 0;
  std::memcpy(&word, from, sizeof word);
  const auto bytes = (Vec<uint8_t>)Vec<int32_t>{word};
  const auto halves =
      (Vec<uint16_t>)shuffle<0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23>(
          bytes, Vec<uint8_t>{});
  return (Vec<int32_t>)shuffle<0, 8, 1, 9, 2, 10, 3, 11>(halves, Vec<uint16_t>{});
#endif
}

// For each set of eight bits, the indices of those that are set, one in each byte. BMI2's pext
// could compute that, but takes hundreds of cycles on AMD's processors before Zen 3.
struct SetBits {
  constexpr SetBits() {
    for (size_t set = 1; set < 256; ++set)
      of[set] = of[set & (set - 1)] << 8 | __builtin_ctzll(set);
  }

  uint64_t of[256]{};
};

// Stores the lanes whose bits are set side by side, and returns their end. May write a whole
// vector.
inline uint32_t* store_chosen(uint32_t* to, Vec<uint32_t> vector, uint64_t chosen) {
#if defined(__AVX512F__)
  store(to, (Vec<uint32_t>)_mm512_maskz_compress_epi32(chosen, (__m512i)vector));
  return to + __builtin_popcountll(chosen);
#elif defined(__AVX2__)
  static constexpr SetBits kSetBits;
  const uint64_t lanes = kSetBits.of[chosen];
  const __m256i order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(static_cast<int64_t>(lanes)));
  store(to, (Vec<uint32_t>)_mm256_permutevar8x32_epi32((__m256i)vector, order));
  return to + __builtin_popcountll(chosen);
#else
  for (size_t lane = 0; lane < kLanes<uint32_t>; ++lane) {
    *to = vector[lane];
    to += chosen >> lane & 1;
  }
  return to;
#endif
}

// The full products of the low halves of the lanes.
inline Vec<uint64_t> multiply_low_halves(Vec<uint64_t> a, Vec<uint64_t> b) {
#if defined(__AVX512F__)
  return (Vec<uint64_t>)_mm512_maskz_mul_epu32(0xff, (__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
  return (Vec<uint64_t>)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#else
  return (a & UINT32_MAX) * (b & UINT32_MAX);
#endif
}

// Moves each lane kBy lanes up, and fills the lowest with zeros.
template <size_t kBy, class V, size_t... kLane>
inline V shift_up(V vector, std::index_sequence<kLane...> /*lanes*/) {
  return shuffle<(sizeof...(kLane) + kLane - kBy)...>(V{}, vector);
}

// Fills a vector with copies of its last kGroup lanes.
template <size_t kGroup, class V, size_t... kLane>
inline V repeat_last(V vector, std::index_sequence<kLane...> /*lanes*/) {
  return shuffle<(sizeof...(kLane) - kGroup + kLane % kGroup)...>(vector, vector);
}

// Running sums of every kStride-th element of a sequence that arrives a vector at a time.
template <class T, size_t kStride = 1>
struct RunningSum {
  Vec<T> carried{};

  // Returns the running sum at each of the next terms.
  Vec<T> add(Vec<T> terms) {
    const Vec<T> within = sum_within<kStride>(terms), sums = carried + within;
    carried += repeat_last<kStride>(within, LaneIndices{});
    return sums;
  }

 private:
  using LaneIndices = std::make_index_sequence<kLanes<T>>;

  template <size_t kBy>
  static Vec<T> sum_within(Vec<T> terms) {
    if constexpr (kBy < kLanes<T>) {
      return sum_within<2 * kBy>(terms + shift_up<kBy>(terms, LaneIndices{}));
    }
    return terms;
  }
};

}  // namespace
}  // namespace boxscore::simd

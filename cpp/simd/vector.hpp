// The vector type of the `*_kernels.cpp` files, on the vector extensions of GCC and Clang.
//
// A lane is one element of a vector. Arithmetic, comparison, `?:` and `[]` work lane by lane.
//
// Everything here has internal linkage. Kernel files must avoid standard containers and algorithms,
// which do not: the linker keeps one copy of a shared template, and an AVX-512 copy would crash an
// older CPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__x86_64__)
#include <emmintrin.h>  // SSE2 only, which compiles much faster than immintrin.h.
#endif

namespace boxscore::simd {
namespace {  // NOLINT(misc-anonymous-namespace-in-header)

#if defined(__AVX512F__)
constexpr size_t kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr size_t kVectorBytes = 32;
#else
constexpr size_t kVectorBytes = 16;
#endif

template <class T>
struct VectorOf {
  using type [[gnu::vector_size(kVectorBytes)]] = T;
};

template <class T>
using Vec = typename VectorOf<T>::type;

template <class T>
constexpr size_t kLanes = kVectorBytes / sizeof(T);

// Returns a vector with `value` in every lane.
template <class T>
inline Vec<T> splat(T value) {
  return value - Vec<T>{};  // Unlike adding zero, this keeps the sign of -0.0 and folds away.
}

// Returns the vector of `value(0)`, `value(1)` and so on.
template <class T, class Value>
[[gnu::always_inline]] inline Vec<T> from_lanes(const Value& value) {
  return [&]<size_t... kLane>(std::index_sequence<kLane...>) {
    return Vec<T>{value(kLane)...};
  }(std::make_index_sequence<kLanes<T>>{});
}

constexpr size_t kCacheLine = 64;

// Prefetches the memory `offset` bytes past `start` into cache level `kLevel`. It need not exist.
template <int kLevel>
[[gnu::always_inline]] inline void prefetch(const void* start, size_t offset) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(start) + offset;
  __builtin_prefetch(reinterpret_cast<void*>(address), 0, 4 - kLevel);  // NOLINT(*-no-int-to-ptr)
}

// Loads and stores need no alignment.
template <class T>
inline Vec<T> load(const T* from) {
  Vec<T> vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class T>
inline void store(T* to, Vec<T> vector) {
  std::memcpy(to, &vector, sizeof vector);
}

// load_first and store_first handle the end of an array. They touch only the first `count`
// elements, where `count` < kLanes<T>. The other lanes load as zero.
template <class T>
inline Vec<T> load_first(const T* from, size_t count) {
#ifdef __AVX512F__
  return (Vec<T>)_mm512_maskz_loadu_epi8((uint64_t{1} << (count * sizeof(T))) - 1, from);
#else
#ifdef __AVX2__
  if constexpr (sizeof(T) >= sizeof(int)) {
    const auto words = static_cast<int>(count * sizeof(T) / sizeof(int));
    const auto is_wanted = Vec<int>{0, 1, 2, 3, 4, 5, 6, 7} < words;
    return (Vec<T>)_mm256_maskload_epi32(reinterpret_cast<const int*>(from), (__m256i)is_wanted);
  }
#endif
  Vec<T> vector{};
  for (size_t lane = 0; lane < count; ++lane) vector[lane] = from[lane];
  return vector;
#endif
}

template <class T>
inline void store_first(T* to, Vec<T> vector, size_t count) {
#ifdef __AVX512F__
  _mm512_mask_storeu_epi8(to, (uint64_t{1} << (count * sizeof(T))) - 1, (__m512i)vector);
#else
  for (size_t lane = 0; lane < count; ++lane) to[lane] = vector[lane];
#endif
}

// load_some and store_some move a whole vector, or only `count` elements if that is fewer.
template <class T>
inline Vec<T> load_some(const T* from, size_t count) {
  return count < kLanes<T> ? load_first(from, count) : load(from);
}

template <class T>
inline void store_some(T* to, Vec<T> vector, size_t count) {
  count < kLanes<T> ? store_first(to, vector, count) : store(to, vector);
}

// Returns the lanes with the given indices. The lanes of `back` are numbered after those of
// `front`.
template <size_t... kIndex, class V>
[[gnu::always_inline]] inline V shuffle(V front, V back) {
#ifdef __clang__
  return __builtin_shufflevector(front, back, kIndex...);
#else
  using Indices = decltype(front < back);  // Integers of the width of a lane.
  return __builtin_shuffle(front, back, Indices{kIndex...});
#endif
}

// Returns every other lane of `front` and then of `back`, starting with lane `kFirst`.
template <size_t kFirst, class V>
inline V every_other(V front, V back) {
  return [&]<size_t... kLane>(std::index_sequence<kLane...>) {
    return shuffle<(2 * kLane + kFirst)...>(front, back);
  }(std::make_index_sequence<sizeof front / sizeof front[0]>{});
}

template <class V>
inline V min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
inline V max(V a, V b) {
  return a > b ? a : b;
}

template <class V>
inline V abs(V value) {
  using Bits = decltype(value < value);
  return (V)((Bits)value & ~(Bits)(-V{}));
}

// Packs the result of a comparison into one bit per lane. The first lane is the lowest bit.
template <class Mask>
inline uint64_t bits(Mask mask) {
  constexpr size_t kLaneBytes = sizeof(mask[0]);
#if defined(__AVX512F__)
  if constexpr (kLaneBytes == 1) return _mm512_movepi8_mask((__m512i)mask);
  if constexpr (kLaneBytes == 2) return _mm512_movepi16_mask((__m512i)mask);
  if constexpr (kLaneBytes == 4) return _mm512_movepi32_mask((__m512i)mask);
  return _mm512_movepi64_mask((__m512i)mask);
#elif defined(__AVX2__)
  if constexpr (kLaneBytes == 1) return static_cast<uint32_t>(_mm256_movemask_epi8((__m256i)mask));
  if constexpr (kLaneBytes == 2) {
    return _mm_movemask_epi8(_mm_packs_epi16(_mm256_castsi256_si128((__m256i)mask),
                                             _mm256_extracti128_si256((__m256i)mask, 1)));
  }
  if constexpr (kLaneBytes == 4) return _mm256_movemask_ps((__m256)mask);
  return _mm256_movemask_pd((__m256d)mask);
#elif defined(__x86_64__)
  if constexpr (kLaneBytes == 1) return _mm_movemask_epi8((__m128i)mask);
  if constexpr (kLaneBytes == 2)
    return _mm_movemask_epi8(_mm_packs_epi16((__m128i)mask, __m128i{}));
  if constexpr (kLaneBytes == 4) return _mm_movemask_ps((__m128)mask);
  return _mm_movemask_pd((__m128d)mask);
#else
  // Keep a different bit of each lane of a 64-bit half; a multiplication then sums the lanes.
  constexpr size_t kLaneBits = 8 * kLaneBytes, kHalf = 8 / kLaneBytes;
  uint64_t pick = 0, sum = 0;
  for (size_t lane = 0; lane < kHalf; ++lane) {
    pick |= uint64_t{1} << (lane * kLaneBits + lane);
    sum |= uint64_t{1} << (lane * kLaneBits);
  }
  const auto halves = (Vec<uint64_t>)mask & pick;
  const auto gather = [&](uint64_t half) { return (half * sum) >> (64 - kLaneBits); };
  return gather(halves[0]) | gather(halves[1]) << kHalf;
#endif
}

// Returns one bit per byte, set if the byte lies in [kFirst, kLast]. This is faster than `bits` of
// a comparison with AVX-512, where GCC would convert the mask register to a vector and back.
template <uint8_t kFirst, uint8_t kLast = kFirst>
inline uint64_t bits_within(Vec<uint8_t> bytes) {
#ifdef __AVX512F__
  if constexpr (kFirst == kLast)
    return _mm512_cmpeq_epi8_mask((__m512i)bytes, (__m512i)splat(kFirst));
  return _mm512_cmple_epu8_mask((__m512i)(bytes - kFirst), (__m512i)splat<uint8_t>(kLast - kFirst));
#else
  return kFirst == kLast ? bits(bytes == kFirst) : bits(bytes - kFirst <= uint8_t{kLast - kFirst});
#endif
}

}  // namespace
}  // namespace boxscore::simd

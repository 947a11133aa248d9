// Converts many decimals to the nearest doubles, one in each lane of a vector.
//
// Each decimal is first copied into 32 bytes with its point at a fixed place, so that every byte
// has the same weight in all of them. That gives four groups of digits, whose weighted sum is taken
// with about 75 bits of precision and then rounded.
#pragma once

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {  // NOLINT(misc-anonymous-namespace-in-header)

constexpr size_t kMaxWholeDigits = 8, kMaxFractionDigits = 23;

// The digits of a whole part, a zero in place of the point, and the digits of a fraction.
using AlignedDigits [[gnu::vector_size(32)]] = uint8_t;

// Masks that keep the values of a decimal's digits, and clear the text around them.
struct DigitMasks {
  constexpr DigitMasks() noexcept {
    for (size_t at = 0; at < sizeof(AlignedDigits); ++at) {
      for (size_t count = 0; count <= kMaxWholeDigits; ++count) {
        whole[count][at] = at + count >= kMaxWholeDigits && at != kMaxWholeDigits ? 0x0F : 0;
      }
      for (size_t count = 0; count <= kMaxFractionDigits; ++count) {
        fraction[count][at] = at <= kMaxWholeDigits + count ? 0x0F : 0;
      }
    }
  }

  // By the number of digits.
  alignas(AlignedDigits) uint8_t whole[kMaxWholeDigits + 1][sizeof(AlignedDigits)] = {};
  alignas(AlignedDigits) uint8_t fraction[kMaxFractionDigits + 1][sizeof(AlignedDigits)] = {};
};
constexpr DigitMasks kDigitMasks;

// 1 / divisor as a sum. `high` has 26 bits, so its product with a group of digits is exact.
struct Reciprocal {
  constexpr Reciprocal(uint64_t divisor) noexcept {
    __uint128_t scale = 1;
    while (scale / divisor < 1U << 25) scale *= 2;
    const __uint128_t leading_bits = scale / divisor;
    high = static_cast<double>(leading_bits) / static_cast<double>(scale);
    low = static_cast<double>(scale % divisor) / static_cast<double>(divisor) /
          static_cast<double>(scale);
  }

  double high = 0, low = 0;
};

// Merges neighboring digits into groups of two, and those into groups of four.
inline Vec<uint32_t> groups_of_four(Vec<uint8_t> digits) {
#if defined(__AVX512F__)
  const __m512i twos = _mm512_maddubs_epi16((__m512i)digits, _mm512_set1_epi16(1 << 8 | 10));
  return (Vec<uint32_t>)_mm512_madd_epi16(twos, _mm512_set1_epi32(1 << 16 | 100));
#elif defined(__AVX2__)
  const __m256i twos = _mm256_maddubs_epi16((__m256i)digits, _mm256_set1_epi16(1 << 8 | 10));
  return (Vec<uint32_t>)_mm256_madd_epi16(twos, _mm256_set1_epi32(1 << 16 | 100));
#else
  const Vec<uint16_t> twos = (Vec<uint16_t>)digits * (10 << 8 | 1) >> 8;
#ifdef __x86_64__
  return (Vec<uint32_t>)_mm_madd_epi16((__m128i)twos, _mm_set1_epi32(1 << 16 | 100));
#else
  return (Vec<uint32_t>)twos * (100 << 16 | 1) >> 16;
#endif
#endif
}

// Merges the digits of two vectors into groups of eight, in order, with two groups in each lane.
inline Vec<uint64_t> groups_of_eight(const uint8_t* digits) {
  const Vec<uint32_t> front = groups_of_four(load(digits));
  const Vec<uint32_t> back = groups_of_four(load(digits + kVectorBytes));
#if defined(__AVX512F__)
  const __m512i fours = _mm512_packs_epi32((__m512i)front, (__m512i)back);
  const auto eights = (Vec<uint64_t>)_mm512_madd_epi16(fours, _mm512_set1_epi32(1 << 16 | 10000));
  return shuffle<0, 2, 4, 6, 1, 3, 5, 7>(eights, eights);
#elif defined(__AVX2__)
  const __m256i fours = _mm256_packs_epi32((__m256i)front, (__m256i)back);
  const auto eights = (Vec<uint64_t>)_mm256_madd_epi16(fours, _mm256_set1_epi32(1 << 16 | 10000));
  return shuffle<0, 2, 1, 3>(eights, eights);
#elif defined(__x86_64__)
  const __m128i fours = _mm_packs_epi32((__m128i)front, (__m128i)back);
  return (Vec<uint64_t>)_mm_madd_epi16(fours, _mm_set1_epi32(1 << 16 | 10000));
#else
  return (Vec<uint64_t>)(every_other<0>(front, back) * 10000 + every_other<1>(front, back));
#endif
}

// Converts integers below 2^52, for which only AVX-512 has an instruction.
inline Vec<double> to_doubles(Vec<uint64_t> integers) {
  return (Vec<double>)(integers | (Vec<uint64_t>)splat(0x1p52)) - 0x1p52;
}

// A rounded sum, and exactly what the rounding lost.
struct ExactSum {
  // `large` must be zero, or have an exponent no lower than that of `small`.
  ExactSum(Vec<double> large, Vec<double> small)
      : sum(large + small), error(small - (sum - large)) {}

  Vec<double> sum, error;
};

// Sets `values` to those of a vector's worth of decimals. Returns a bit for each that lies too near
// the middle of two doubles to be rounded with certainty, which is about one in a million.
inline uint64_t round_decimals(const AlignedDigits* decimals, Vec<double>& values) {
  const auto* digits = reinterpret_cast<const uint8_t*>(decimals);
  const Vec<uint64_t> front = groups_of_eight(digits);
  const Vec<uint64_t> back = groups_of_eight(digits + 2 * kVectorBytes);
  const Vec<uint64_t> upper = every_other<0>(front, back), lower = every_other<1>(front, back);
  // The value is whole + first / 10^7 + second / 10^15 + third / 10^23.
  const Vec<double> whole = to_doubles(upper & UINT32_MAX), first = to_doubles(upper >> 32);
  const Vec<double> second = to_doubles(lower & UINT32_MAX), third = to_doubles(lower >> 32);

  constexpr Reciprocal kFirst(10'000'000), kSecond(1'000'000'000'000'000);
  const ExactSum fraction(first * kFirst.high, second * kSecond.high);
  const ExactSum head(whole, fraction.sum);
  const Vec<double> rest = first * kFirst.low + second * kSecond.low + third * 1e-23;
  const Vec<double> tail = head.error + fraction.error + rest;
  // Several times what the roundings in `tail` can add up to.
  const Vec<double> margin = rest * 0x1p-48 + head.sum * 0x1p-100;
  values = head.sum + (tail - margin);
  return bits(values != head.sum + (tail + margin));
}

// Room for kSize decimals, which are set one by one and converted together.
template <size_t kSize>
class DecimalBatch {
 public:
  static_assert(kSize % kLanes<double> == 0);

  // Sets the magnitude of a decimal by its counts of digits. `point` is the end of its whole part.
  // This reads 8 bytes before that and 24 after it.
  [[gnu::always_inline]] void set(size_t index, const char* point, size_t whole_digits,
                                  size_t fraction_digits) {
    AlignedDigits text, in_whole, in_fraction;
    std::memcpy(&text, point - kMaxWholeDigits, sizeof text);
    std::memcpy(&in_whole, kDigitMasks.whole[whole_digits], sizeof text);
    std::memcpy(&in_fraction, kDigitMasks.fraction[fraction_digits], sizeof text);
    digits_[index] = text & in_whole & in_fraction;
  }

  void negate(size_t index) { signs_[index] = uint64_t{1} << 63; }

  // Writes the first `count` values, in whole vectors. Returns how many are right, which is fewer
  // if one could not be rounded with certainty.
  size_t convert(size_t count, double* values) const {
    for (size_t at = 0; at < count; at += kLanes<double>) {
      Vec<double> magnitudes;
      const uint64_t uncertain = round_decimals(&digits_[at], magnitudes);
      store(values + at, (Vec<double>)((Vec<uint64_t>)magnitudes | load(&signs_[at])));
      if (uncertain != 0) return min(count, at + __builtin_ctzll(uncertain));
    }
    return count;
  }

 private:
  alignas(kCacheLine) AlignedDigits digits_[kSize];
  uint64_t signs_[kSize] = {};
};

}  // namespace
}  // namespace boxscore::simd

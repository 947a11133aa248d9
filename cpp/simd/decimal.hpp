// Converts a decimal of up to 19 digits to the nearest double, without a loop or a branch on the
// digits. Most of a results file is such numbers. Loads are aligned to the end of the number, so
// that each byte has a fixed weight whatever the length. They read up to 33 bytes before that end.
#pragma once

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {  // NOLINT(misc-anonymous-namespace-in-header)

// 10^-k, rounded down to 64 significant bits: mantissa * 2^exponent.
struct Reciprocals {
  static constexpr int kMaxPower = 54;  // 5^54 is the last power of five below 2^127.

  constexpr Reciprocals() noexcept {
    __uint128_t divisor = 1;
    for (int k = 0; k <= kMaxPower; ++k, divisor *= 5) {
      // 10^-k is 2^-k / 5^k. Divide bit by bit until 64 significant ones have come.
      exponent[k] = 1 - k;
      for (__uint128_t rest = 1; mantissa[k] >> 63 == 0; rest *= 2, --exponent[k]) {
        const bool bit = rest >= divisor;
        mantissa[k] = mantissa[k] * 2 + (bit ? 1 : 0);
        rest -= bit ? divisor : 0;
      }
    }
  }

  uint64_t mantissa[kMaxPower + 1] = {};
  int exponent[kMaxPower + 1] = {};
};
constexpr Reciprocals kReciprocals;

// Sets `value` to digits / 10^decimals, for digits > 0, after Eisel and Lemire. Returns false,
// about one time in 500, when the truncated product lies too near the middle of two doubles to
// be rounded correctly.
inline bool scale_down(uint64_t digits, int decimals, double& value) {
  const int shift = __builtin_clzll(digits);
  auto product =
      static_cast<uint64_t>(__uint128_t{digits << shift} * kReciprocals.mantissa[decimals] >> 64);
  const int extra_shift = static_cast<int>(~product >> 63);
  product <<= extra_shift;  // Now less than 4 below the exact product.

  constexpr uint64_t kHalf = 0x400;
  const uint64_t dropped = product & 0x7FF;
  // The leading bit of the mantissa adds the last 1 to the exponent, and a carry out of it another.
  const int exponent = 1022 + 127 + kReciprocals.exponent[decimals] - shift - extra_shift;
  const uint64_t rounded = ((product >> 10) + 1) >> 1;  // A comparison would become a branch.
  const uint64_t bits = (static_cast<uint64_t>(exponent) << 52) + rounded;
  std::memcpy(&value, &bits, sizeof value);
  return kHalf - dropped > 3;
}

using TwoWords [[gnu::vector_size(16)]] = uint64_t;

template <class Word>
inline Word word_before(const char* end) {
  Word word;
  std::memcpy(&word, end - sizeof word, sizeof word);
  return word;
}

// Returns the end of a mask that keeps the digit values of the last `count` <= 32 characters of a
// load, and clears all other bytes.
inline const char* last_digits_mask(size_t count) {
  constexpr uint64_t kKeep = 0x0F0F0F0F0F0F0F0F;
  alignas(64) static constexpr uint64_t kMasks[] = {0, 0, 0, 0, kKeep, kKeep, kKeep, kKeep};
  return reinterpret_cast<const char*>(kMasks) + 32 + count;
}

// A well-formed decimal that ends at `end`, by its counts of digits.
struct Decimal {
  const char* end;
  size_t digits, decimals;
  size_t points;  // 0 or 1.
};

// Loads the digit values of a decimal, leaving out the last `back`. The point is removed by taking
// the fraction from one load, and the whole part from another that ends one byte earlier.
template <class Word>
inline Word joined_digits(Decimal number, size_t back) {
  const Word in_fraction = word_before<Word>(last_digits_mask(number.decimals) - back);
  const Word in_number = word_before<Word>(last_digits_mask(number.digits) - back);
  return (word_before<Word>(number.end - back) & in_fraction) |
         (word_before<Word>(number.end - back - number.points) & (in_number ^ in_fraction));
}

// Each multiplication merges neighbors: digits into pairs, pairs into fours, fours into eight.
inline uint64_t merge_eight(uint64_t digits) {
  digits = digits * (10 << 8 | 1) >> 8;
  digits = (digits & 0x00FF00FF00FF00FF) * (100 << 16 | 1) >> 16;
  return (digits & 0x0000FFFF0000FFFF) * (uint64_t{10000} << 32 | 1) >> 32;
}

// The same for two words, into the halves of one.
inline uint64_t merge_eights(TwoWords digits) {
#ifdef __x86_64__
  const __m128i pairs =
      _mm_srli_epi16(_mm_mullo_epi16((__m128i)digits, _mm_set1_epi16(10 << 8 | 1)), 8);
  const __m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
  return _mm_cvtsi128_si64(
      _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000)));
#else
  return merge_eight(digits[0]) | merge_eight(digits[1]) << 32;
#endif
}

// The digits of a decimal as one integer: up to 8 of them, and up to 19.
inline int64_t few_digits(Decimal number) {
  return static_cast<int64_t>(merge_eight(joined_digits<uint64_t>(number, 0)));
}

inline uint64_t many_digits(Decimal number) {
  constexpr uint64_t kEight = 100'000'000;
#ifdef __AVX2__
  const __m256i pairs =
      _mm256_maddubs_epi16(joined_digits<__m256i>(number, 0), _mm256_set1_epi16(1 << 8 | 10));
  const __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
  const __m128i packed =
      _mm_packs_epi32(_mm256_castsi256_si128(fours), _mm256_extracti128_si256(fours, 1));
  const auto eights = (TwoWords)_mm_madd_epi16(packed, _mm_set1_epi32(1 << 16 | 10000));
  const uint64_t top = eights[0] >> 32, low = eights[1];
#else
  const uint32_t four = joined_digits<uint32_t>(number, 16);
  const uint64_t top = (four * (10 << 8 | 1) >> 8 & 0x00FF00FF) * (100 << 16 | 1) >> 16;
  const uint64_t low = merge_eights(joined_digits<TwoWords>(number, 0));
#endif
  return top * (kEight * kEight) + (low & UINT32_MAX) * kEight + (low >> 32);
}

// The value of the well-formed decimal [start, end), whose digits before any point end at `point`.
// Returns false if it is long and has no fraction or too many digits, or if `scale_down` fails.
[[gnu::always_inline]] inline bool decimal_value(const char* start, const char* point,
                                                 const char* end, double& value) {
  static constexpr double kPowersOfTen[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
  const size_t length = end - start, tail = end - point;
  if (const size_t points = tail > 0 ? 1 : 0; length <= 8 + points) {
    // Both numbers are exact, so the division rounds correctly.
    const int64_t digits = few_digits({end, length - points, tail - points, points});
    value = static_cast<double>(digits) / kPowersOfTen[tail - points];
    return true;
  }
  // There is room for 19 digits, a point, and a zero before it.
  if (tail == 0 || (length > 20 && (length > 21 || *start != '0'))) [[unlikely]] {
    return false;
  }
  const uint64_t digits = many_digits({end, length - 1, tail - 1, 1});
  return digits != 0 && scale_down(digits, static_cast<int>(tail - 1), value);
}

}  // namespace
}  // namespace boxscore::simd

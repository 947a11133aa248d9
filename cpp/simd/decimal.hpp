// The double nearest to a decimal of up to 19 digits, without a loop or a branch on the digits.
// Most of a results file is such numbers. Loads end where the number does, so that every digit
// lands in a lane with a fixed weight whatever the length; they reach up to 32 bytes back.
#pragma once

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {  // NOLINT(misc-anonymous-namespace-in-header)

// 10^-k, rounded down to 64 significant bits: mantissa * 2^exponent.
struct Reciprocals {
  static constexpr int kMost = 54;  // 5^54 is the last power of five below 2^127.

  constexpr Reciprocals() noexcept {
    __uint128_t divisor = 1;
    for (int k = 0; k <= kMost; ++k, divisor *= 5) {
      // 10^-k is 2^-k / 5^k. Divide bit by bit until 64 significant ones have come.
      exponent[k] = 1 - k;
      for (__uint128_t rest = 1; mantissa[k] >> 63 == 0; rest *= 2, --exponent[k]) {
        const bool bit = rest >= divisor;
        mantissa[k] = mantissa[k] * 2 + (bit ? 1 : 0);
        rest -= bit ? divisor : 0;
      }
    }
  }

  uint64_t mantissa[kMost + 1] = {};
  int exponent[kMost + 1] = {};
};
constexpr Reciprocals kReciprocals;

// Sets `value` to digits / 10^decimals, for digits > 0, after Eisel and Lemire. Returns false,
// about one time in 500, when the truncated product lies too near the middle of two doubles to
// tell.
inline bool scale_down(uint64_t digits, int decimals, double& value) {
  const int shift = __builtin_clzll(digits);
  auto product =
      static_cast<uint64_t>(__uint128_t{digits << shift} * kReciprocals.mantissa[decimals] >> 64);
  const int spare = static_cast<int>(~product >> 63);
  product <<= spare;  // Now less than 4 below the exact product.

  constexpr uint64_t kHalf = 0x400;
  const uint64_t dropped = product & 0x7FF;
  // The leading bit of the mantissa adds the last 1 to the exponent, and a carry out of it another.
  const int exponent = 1022 + 127 + kReciprocals.exponent[decimals] - shift - spare;
  const uint64_t rounded = ((product >> 10) + 1) >> 1;  // A comparison would become a branch.
  const uint64_t bits = (static_cast<uint64_t>(exponent) << 52) + rounded;
  std::memcpy(&value, &bits, sizeof value);
  return kHalf - dropped > 3;
}

template <class Word>
inline Word word_before(const char* end) {
  Word word;
  std::memcpy(&word, end - sizeof word, sizeof word);
  return word;
}

// Bytes that, in a load that ends at the result, keep the digit values of the last `count` <= 32
// characters and clear the others.
inline const char* last_digits_mask(int count) {
  constexpr uint64_t kKeep = 0x0F0F0F0F0F0F0F0F;
  alignas(64) static constexpr uint64_t kMasks[] = {0, 0, 0, 0, kKeep, kKeep, kKeep, kKeep};
  return reinterpret_cast<const char*>(kMasks) + 32 + count;
}

// The digit values of a decimal, without its point, in the word that ends `back` digits before its
// last: the fraction as it stands, and the whole part moved one place up to meet it.
template <class Word>
inline Word joined_digits(const char* end, int whole, int decimals, int back) {
  const Word in_fraction = word_before<Word>(last_digits_mask(decimals) - back);
  const Word in_number = word_before<Word>(last_digits_mask(whole + decimals) - back);
  return (word_before<Word>(end - back) & in_fraction) |
         (word_before<Word>(end - back - (decimals > 0 ? 1 : 0)) & (in_number ^ in_fraction));
}

// Each multiplication merges neighbours: digits into pairs, pairs into fours, fours into eight.
inline uint64_t merge_eight(uint64_t digits) {
  digits = digits * (10 << 8 | 1) >> 8;
  digits = (digits & 0x00FF00FF00FF00FF) * (100 << 16 | 1) >> 16;
  return (digits & 0x0000FFFF0000FFFF) * (uint64_t{10000} << 32 | 1) >> 32;
}

// The digits of a decimal as one integer: up to 8 of them, and up to 19.
inline int64_t few_digits(const char* end, int whole, int decimals) {
  return static_cast<int64_t>(merge_eight(joined_digits<uint64_t>(end, whole, decimals, 0)));
}

inline uint64_t many_digits(const char* end, int whole, int decimals) {
  using TwoWords [[gnu::vector_size(16)]] = uint64_t;
  constexpr uint64_t kEight = 100'000'000;
  const auto low = joined_digits<TwoWords>(end, whole, decimals, 0);
  const uint32_t top = joined_digits<uint32_t>(end, whole, decimals, 16);
  const uint32_t top_value = (top * (10 << 8 | 1) >> 8 & 0x00FF00FF) * (100 << 16 | 1) >> 16;
#ifdef __x86_64__
  const __m128i pairs =
      _mm_srli_epi16(_mm_mullo_epi16((__m128i)low, _mm_set1_epi16(10 << 8 | 1)), 8);
  const __m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
  const auto eights = static_cast<uint64_t>(_mm_cvtsi128_si64(
      _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000))));
  const uint64_t first = eights & UINT32_MAX, last = eights >> 32;
#else
  const uint64_t first = merge_eight(low[0]), last = merge_eight(low[1]);
#endif
  return top_value * (kEight * kEight) + first * kEight + last;
}

// The value of the well-formed decimal [start, end), which has `whole` digits before any point.
// Returns false if it has too many digits, or `scale_down` cannot tell.
[[gnu::always_inline]] inline bool decimal_value(const char* start, const char* end, int whole,
                                                 double& value) {
  static constexpr double kPowersOfTen[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8};
  const int after_whole = static_cast<int>(end - start) - whole;
  const int decimals = after_whole - (after_whole > 0 ? 1 : 0);
  const int significant = whole + decimals - (*start == '0' ? 1 : 0);
  if (significant <= 8) {  // Both numbers are exact, so the division rounds correctly.
    value = static_cast<double>(few_digits(end, whole, decimals)) / kPowersOfTen[decimals];
    return true;
  }
  if (significant > 19) return false;
  const uint64_t digits = many_digits(end, whole, decimals);
  return digits != 0 && scale_down(digits, decimals, value);
}

}  // namespace
}  // namespace boxscore::simd

// The value of a run of digits, many at a time. Each function reads back from the end of the run,
// so that every digit lands in a lane with a fixed weight whatever the length.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "json/characters.hpp"

namespace boxscore::json {

// Bytes that, in a load that ends at the result, keep the digit values of the last `count` <= 32
// characters and clear the others.
inline const char* last_digits_mask(ptrdiff_t count) {
  static constexpr auto kMasks = [] {
    std::array<char, 64> masks{};
    std::fill(masks.begin() + 32, masks.end(), 0x0F);
    return masks;
  }();
  return kMasks.data() + 32 + count;
}

template <class Word>
inline Word word_before(const char* end) {
  Word word;
  std::memcpy(&word, end - sizeof word, sizeof word);
  return word;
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

// Up to 8 digits.
inline uint64_t short_integer(const char* end, int count) {
  return merge_eight(word_before<uint64_t>(end) & word_before<uint64_t>(last_digits_mask(count)));
}

// A decimal of up to 8 significant digits, as an integer without its point.
inline uint64_t short_decimal(const char* end, int whole, int decimals) {
  return merge_eight(joined_digits<uint64_t>(end, whole, decimals, 0));
}

// The same for up to 19.
inline uint64_t long_decimal(const char* end, int whole, int decimals) {
  constexpr uint64_t kEight = 100'000'000;
  const auto low = joined_digits<simd::Vec<uint64_t>>(end, whole, decimals, 0);
  const uint64_t top = joined_digits<uint32_t>(end, whole, decimals, 16);
  const uint64_t top_value =
      ((top * (10 << 8 | 1) >> 8 & 0x00FF00FF) * (100 << 16 | 1) >> 16) & 0xFFFF;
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

}  // namespace boxscore::json

// JSON numbers to correctly rounded doubles. Most of a results file is 17-digit numbers, so their
// length and value are found without a loop or a branch on the digits.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "json/characters.hpp"

namespace boxscore::json {

struct ParsedNumber {
  const char* end;  // Past the number; or, if it is malformed, where that showed.
  double value;
  bool is_valid;
};

// Any number, with the NaN, Infinity and -Infinity that Python writes.
ParsedNumber parse_any_number(const char* text);

// 10^-k, rounded down to 64 significant bits: mantissa * 2^exponent.
struct Reciprocal {
  uint64_t mantissa;
  int exponent;
};
constexpr size_t kMaxDecimals = 54;  // 5^54 is the last power of five below 2^127.
extern const std::array<Reciprocal, kMaxDecimals + 1> kReciprocals;
extern const std::array<uint64_t, 20> kPowersOfTen;

// Sets `value` to digits / 10^decimals, for digits > 0, after Eisel and Lemire. Returns false,
// about one time in 500, when the truncated product lies too near the middle of two doubles to
// tell.
inline bool scale_down(uint64_t digits, size_t decimals, double& value) {
  const Reciprocal& power = kReciprocals[decimals];
  const int shift = std::countl_zero(digits);
  auto product =
      static_cast<uint64_t>(static_cast<__uint128_t>(digits << shift) * power.mantissa >> 64);
  const int spare = static_cast<int>(~product >> 63);
  product <<= spare;  // Now less than 4 below the exact product.

  constexpr uint64_t kHalf = 0x400;
  const uint64_t dropped = product & 0x7FF;
  // The leading bit of the mantissa adds the last 1 to the exponent, and a carry out of it another.
  const auto exponent = static_cast<uint64_t>(1022 + 127 + power.exponent - shift - spare);
  value = std::bit_cast<double>((exponent << 52) + (product >> 11) + (dropped > kHalf ? 1 : 0));
  return kHalf - dropped > 3;
}

// The value of the last min(count, 8) characters before `end`, which are digits.
inline uint64_t last_digits(const char* end, ptrdiff_t count) {
  static constexpr auto kKeep = [] {  // From [24 + count - 8], a mask for the last `count` bytes.
    std::array<uint8_t, 64> keep{};
    std::fill(keep.begin() + 24, keep.end(), 0x0F);
    return keep;
  }();
  uint64_t word = 0, keep = 0;
  std::memcpy(&word, end - 8, 8);
  std::memcpy(&keep, kKeep.data() + 16 + count, 8);
  word = (word & keep) * (10 << 8 | 1) >> 8;
  word = (word & 0x00FF00FF00FF00FF) * (100 << 16 | 1) >> 16;
  return (word & 0x0000FFFF0000FFFF) * (uint64_t{10000} << 32 | 1) >> 32;
}

// The same for up to 19 digits.
inline uint64_t digits_before(const char* end, ptrdiff_t count) {
  const uint64_t low = last_digits(end, count);
  if (count <= 8) return low;
  constexpr uint64_t kEight = 100'000'000;
  return (last_digits(end - 16, count - 16) * kEight + last_digits(end - 8, count - 8)) * kEight +
         low;
}

inline uint64_t digit_bits(const char* text) {
  return which_of_32(text, [](auto c) { return c - '0' <= 9; });
}

// Whether `count` digits at `text` are a well-formed whole part.
inline bool is_whole_part(const char* text, int count) {
  return (count == 1) | ((count > 1) & (*text != '0'));
}

[[gnu::always_inline]] inline ParsedNumber parse_number(const char* text) {
  const char* start = text;
  if (*text == '-') [[unlikely]] {
    ++text;
  }
  const uint64_t is_digit = digit_bits(text);
  const int whole = std::countr_one(is_digit);
  const char* end = text + whole;
  int decimals = 0;
  if (*end == '.') {
    decimals = std::countr_one(is_digit >> (whole + 1));
    end += 1 + decimals;
  }
  const int significant = whole + decimals - (*text == '0' ? 1 : 0);
  if (!is_whole_part(text, whole) || significant > 19 || end[-1] == '.' || (*end | 0x20) == 'e')
      [[unlikely]] {
    return parse_any_number(start);
  }

  const uint64_t digits =
      digits_before(text + whole, whole) * kPowersOfTen[decimals] + digits_before(end, decimals);
  double value = 0;
  if (significant <= 8) {  // Both numbers are exact, so the division rounds correctly.
    value = static_cast<double>(static_cast<int64_t>(digits)) /
            static_cast<double>(static_cast<int64_t>(kPowersOfTen[decimals]));
  } else if (digits != 0 && !scale_down(digits, decimals, value)) [[unlikely]] {
    return parse_any_number(start);
  }
  return {end, start == text ? value : -value, true};
}

}  // namespace boxscore::json

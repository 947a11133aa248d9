// JSON numbers to correctly rounded doubles. Most of a results file is 17-digit numbers, so their
// length and value are found without a loop or a branch on the digits.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "json/digits.hpp"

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
inline constexpr std::array<double, 9> kPowersOfTen{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8};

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

  double value = 0;
  if (significant <= 8) {  // Both numbers are exact, so the division rounds correctly.
    value = static_cast<double>(static_cast<int64_t>(short_decimal(end, whole, decimals))) /
            kPowersOfTen[decimals];
  } else if (const uint64_t digits = long_decimal(end, whole, decimals);
             digits != 0 && !scale_down(digits, decimals, value)) [[unlikely]] {
    return parse_any_number(start);
  }
  return {end, start == text ? value : -value, true};
}

}  // namespace boxscore::json

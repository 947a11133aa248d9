// JSON numbers to correctly rounded doubles.
#pragma once

#include <bit>
#include <cstdint>

#include "io/json/characters.hpp"
#include "simd/decimal.hpp"

namespace boxscore::json {

struct ParsedNumber {
  const char* end;  // Past the number; or, if it is malformed, at the fault.
  double value;
  bool is_valid;
};

// Parses any number, including the NaN, Infinity and -Infinity that Python writes.
ParsedNumber parse_any_number(const char* text);

// A bit for each of the next 32 characters that is a digit.
inline uint64_t digit_bits(const char* text) {
  return test_32(text, [](auto c) { return c - '0' <= 9; });
}

// Whether `count` digits at `text` are a valid whole part: a lone 0, or 1 to 32 digits that begin
// with another.
inline bool is_whole_part(const char* text, int count) {
  // One comparison, since a branch on the number of digits would be unpredictable.
  return static_cast<unsigned>(count - 1) < (*text == '0' ? 1U : 32U);
}

// Parses a decimal without sign or exponent inline, and leaves all others to `parse_any_number`.
[[gnu::always_inline]] inline ParsedNumber parse_number(const char* text) {
  const uint64_t is_digit = digit_bits(text);
  const int whole = std::countr_one(is_digit);
  const char* end = text + whole;
  if (*end == '.') end += 1 + std::countr_one(is_digit >> (whole + 1));
  double value = 0;
  const bool is_plain = is_whole_part(text, whole) && end[-1] != '.' && (*end | 0x20) != 'e';
  if (is_plain && simd::decimal_value(text, text + whole, end, value)) [[likely]] {
    return {end, value, true};
  }
  return parse_any_number(text);
}

}  // namespace boxscore::json

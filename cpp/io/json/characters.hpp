// Testing 16 characters at once, with the vectors that every CPU has.
#pragma once

#include <bit>
#include <cstdint>

#include "simd/vector.hpp"

namespace boxscore::json {

static_assert(simd::kVectorBytes == 16 && std::endian::native == std::endian::little);

// Text is scanned in buffers that have this many readable bytes on either side. Those after it are
// zero, which ends every token.
constexpr size_t kPadding = 128;

inline auto load_16(const char* text) { return simd::load(reinterpret_cast<const uint8_t*>(text)); }

// Tests 32 characters, and returns a bit for each that passes.
template <class Test>
inline uint64_t test_32(const char* text, const Test& test) {
  return simd::bits(test(load_16(text))) | simd::bits(test(load_16(text + 16))) << 16;
}

// The first character that passes `test`. Zero must pass it, so that the padding ends the search.
template <class Test>
inline const char* find_first(const char* text, const Test& test) {
  for (;; text += 32) {
    if (const uint64_t matches = test_32(text, test)) return text + std::countr_zero(matches);
  }
}

inline bool is_digit(char c) { return static_cast<unsigned char>(c - '0') <= 9; }

inline const char* skip_space(const char* text) {
  if (static_cast<unsigned char>(*text) > ' ') return text;
  if (*text == ' ' && static_cast<unsigned char>(text[1]) > ' ') return text + 1;
  return find_first(text,
                    [](auto c) { return (c != ' ') & (c != '\n') & (c != '\r') & (c != '\t'); });
}

}  // namespace boxscore::json

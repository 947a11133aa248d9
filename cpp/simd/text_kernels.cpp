#include "simd/text_kernels.hpp"

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {

// One bit a character, for 64 of them.
struct Characters {
  uint64_t digit = 0, zero = 0, dot = 0, comma = 0, space = 0;
};

Characters classify(const char* text) {
  Characters found;
  for (size_t at = 0; at < 64; at += kVectorBytes) {
    const auto bytes = load(reinterpret_cast<const uint8_t*>(text) + at);
    found.digit |= bits(bytes - '0' <= 9) << at;
    found.zero |= bits(bytes == '0') << at;
    found.dot |= bits(bytes == '.') << at;
    found.comma |= bits(bytes == ',') << at;
    found.space |= bits((bytes == ' ') | (bytes == '\n') | (bytes == '\r') | (bytes == '\t')) << at;
  }
  return found;
}

// Moves each of `marks` to the end of the run that it stands at the start of: the carry of an
// addition travels along a run of ones.
uint64_t past(uint64_t marks, uint64_t runs) { return (marks + runs) & ~runs; }

const char* skip_decimals(const char* text) {
  for (;;) {
    const Characters is = classify(text);
    const uint64_t other = ~(is.digit | is.dot | is.comma | is.space);
    const uint64_t commas = is.comma & (other - 1) & ~other;
    if (commas == 0) return text;

    // Follow the grammar from every comma at once.
    const uint64_t starts = past(commas << 1 | 1, is.space);
    const uint64_t whole_ends = past(starts, is.digit);
    const uint64_t fractions = (whole_ends & is.dot) << 1;
    const uint64_t ends = (whole_ends & ~is.dot) | past(fractions, is.digit);
    const uint64_t leading_zeros = (starts & is.zero) << 1 & is.digit;
    const uint64_t wrong = ((starts | fractions) & ~is.digit) | (ends ^ commas) | leading_zeros;

    const int unused = __builtin_clzll(commas);
    if (wrong << unused != 0) return text;
    text += 64 - unused;
    if (other != 0) return text;
  }
}

}  // namespace

const TextKernels TextKernels::BOXSCORE_TARGET{simd::skip_decimals};

}  // namespace boxscore::simd

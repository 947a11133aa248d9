// Text that repeats a pattern of fixed characters and plain decimals, which are digits with an
// optional sign and fraction.
#pragma once

#include <cstddef>
#include <cstdint>

namespace boxscore::simd {

// A piece of a pattern: up to 32 fixed characters, and then perhaps a decimal.
struct PatternStep {
  char text[32];
  uint32_t compared_bits;  // A bit for each character of `text` that is in use.
  uint32_t length;
  bool has_decimal;
};

struct Pattern {
  const PatternStep* steps;  // The last has no decimal.
  size_t step_count, decimals;
};

// Text, with the bits that `mark_non_digits` wrote for it.
struct MarkedText {
  const char* text;
  const uint8_t* non_digits;
};

// Repeats of a pattern, one directly after another.
struct Repeats {
  size_t end;  // The offset past the last.
  size_t count;
};

struct PatternKernels {
  static constexpr size_t kMaxDecimals = 512;

  // Writes a bit for each character in `blocks` blocks of 64, which is set unless it is a digit.
  void (*mark_non_digits)(const char* text, size_t blocks, uint64_t* non_digits);
  // Reads the decimals of the repeats from offset `begin` on that start before `stop`. `values` has
  // room for kMaxDecimals. It may stop early. It reads up to 8 characters before `begin`, and 64
  // characters and their bits past the first that breaks the pattern.
  Repeats (*read_repeats)(Pattern pattern, MarkedText text, size_t begin, size_t stop,
                          double* values);

  static const PatternKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

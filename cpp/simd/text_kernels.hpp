// Runs of items in a JSON list that are plain decimals: digits with an optional sign and fraction,
// directly followed by a comma or the closing bracket.
#pragma once

#include <cstddef>

namespace boxscore::simd {

struct DecimalRun {
  const char* end;  // The comma or bracket after its last item; or its start, if it has none.
  size_t count;
};

// Both start at an item, and read up to 33 bytes before it and 64 past the end of the run.
struct TextKernels {
  static constexpr size_t kMaxDecimals = 128;

  // Only checks the items, and returns the run's `end`.
  const char* (*skip_decimals)(const char* text);
  // Writes the values of up to kMaxDecimals of them. It may stop early.
  DecimalRun (*read_decimals)(const char* text, double* values);

  static const TextKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

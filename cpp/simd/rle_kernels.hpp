#pragma once

#include <cstddef>
#include <cstdint>

namespace boxscore::simd {

struct RunTotals {
  uint64_t pixels;
  // The rest holds only if `pixels` fits in 32 bits. `top` is the first row in which a foreground
  // run starts, and `bottom` the greatest sum of such a row and the run's length.
  uint32_t area, top, bottom;
};

struct RleKernels {
  static constexpr size_t kMostDigits = 7;  // Of five bits each, for a signed 33-bit difference.
  static constexpr size_t kPadding = 32;
  static constexpr size_t kMalformed = SIZE_MAX;

  // Writes the runs of a counts string and returns their number, or kMalformed. `runs` has room for
  // `length + kPadding`.
  size_t (*parse)(const char* text, size_t length, uint32_t* runs);

  RunTotals (*totals)(const uint32_t* runs, size_t count, uint32_t height);

  // Takes `many` by the vector and `few` by the run.
  uint32_t (*shared_area)(const uint32_t* many, size_t many_count, const uint32_t* few,
                          size_t few_count);

  // Writes each index in [begin, end) at which one of `pixels[index]` and `pixels[index - step]` is
  // zero and the other is not, in order, and returns their number.
  size_t (*changes)(const uint8_t* pixels, size_t step, size_t begin, size_t end, uint32_t* out);

  static const RleKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

// Kernels that parse, measure, intersect and find the run lengths of masks.
#pragma once

#include <cstddef>
#include <cstdint>

namespace boxscore::simd {

struct RunTotals {
  uint64_t pixels;
  // The rest is valid only if `pixels` fits in 32 bits. `top` is the first row in which a
  // foreground run starts, and `bottom` the greatest sum of such a row and the run's length.
  uint32_t area, top, bottom;
};

struct RleKernels {
  // A digit holds five bits, and a difference of two runs needs at most 33.
  static constexpr size_t kMaxDigits = 7;
  static constexpr size_t kPadding = 32;
  static constexpr size_t kMalformed = SIZE_MAX;

  // Writes the runs of a counts string and returns their number, or kMalformed. `runs` has room for
  // `length + kPadding`.
  size_t (*parse)(const char* text, size_t length, uint32_t* runs);

  // Sums the runs of a mask whose columns are `height` > 0 pixels long.
  RunTotals (*totals)(const uint32_t* runs, size_t count, uint32_t height);

  // Counts the pixels in both of two masks. It reads `many` a vector at a time and `few` a run at a
  // time, so it is fastest when `many` is the longer.
  uint32_t (*shared_area)(const uint32_t* many, size_t many_count, const uint32_t* few,
                          size_t few_count);

  // Writes each index in [begin, end) at which one of `pixels[index]` and `pixels[index - step]` is
  // zero and the other is not, in order, and returns their number.
  size_t (*changes)(const uint8_t* pixels, size_t step, size_t begin, size_t end, uint32_t* out);

  static const RleKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

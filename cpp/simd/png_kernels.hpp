// Kernels that undo PNG's row filters, tuned for label images, which are flat almost everywhere.
#pragma once

#include <cstddef>
#include <cstdint>

namespace boxscore::simd {

enum class PngFilter : uint8_t { none, sub, up, average, paeth };

// Three separate rows of `size` bytes, a whole number of pixels. The caller owns them, and pads
// each with kMargin zeros before it and kMargin bytes of scratch space after it.
struct PngRows {
  static constexpr size_t kMargin = 64;

  const uint8_t *filtered, *above;
  uint8_t* out;
  size_t size;
};

struct PngKernels {
  // Index 0 is for pixels of one byte, and index 3 for those of four.
  void (*unfilter[4])(PngFilter filter, PngRows rows);

  static const PngKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

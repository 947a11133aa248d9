// Masks of one byte a pixel, in which nonzero is foreground.
#pragma once

#include "masks/rle.hpp"

namespace boxscore::masks {

// How the pixels of one mask lie in memory: numpy's order "C" or "F".
enum class PixelOrder : uint8_t { by_row, by_column };

// Encodes pixels as runs. It reuses its scratch memory, so each thread needs its own.
class DenseEncoder {
 public:
  void append_runs(const uint8_t* pixels, MaskSize size, PixelOrder order, Buffer<uint32_t>& runs);

 private:
  void append_changes_by_row(const uint8_t* pixels, MaskSize size, Buffer<uint32_t>& runs);

  Buffer<uint32_t> changes_;
  Buffer<uint32_t> slots_;  // For each column, the index of its next change in the output.
};

// Sets every one of the `size.pixels()` pixels to 0 or 1.
void paint(Runs mask, MaskSize size, PixelOrder order, uint8_t* pixels);

}  // namespace boxscore::masks

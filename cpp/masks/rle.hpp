// Masks as run lengths: column by column, background first, as COCO stores them.
//
// Functions named `append_*` add one mask to the end of a buffer that the caller owns and may
// reuse. Their input must not lie in that buffer, and after an exception its new part is undefined.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/buffer.hpp"

namespace boxscore::masks {

// Runs that add up to the pixels of their image. Any of them may be empty.
using Runs = std::span<const uint32_t>;

struct MaskSize {
  uint32_t height, width;

  uint32_t pixels() const { return height * width; }
  bool operator==(const MaskSize&) const = default;
};

// Throws for a negative side, and for an image whose pixels cannot be counted in 32 bits.
MaskSize checked_mask_size(int64_t height, int64_t width);

// The number of foreground pixels, and the box [x1, x2) by [y1, y2) around them. All zero for an
// empty mask.
struct MaskExtent {
  uint32_t area, x1, y1, x2, y2;

  bool operator==(const MaskExtent&) const = default;
};

// Returns the extent of a mask. Throws unless the counts add up to the pixels of the image.
MaskExtent measure_runs(std::span<const uint32_t> counts, MaskSize size);

// Decodes a compressed COCO string, and throws if it is malformed. `text` needs no padding, and
// its JSON escapes must have been undone.
void append_string_counts(std::string_view text, Buffer<uint32_t>& counts);

// These decode a string and return its extent. They also throw if its counts do not add up.
MaskExtent measure_string(std::string_view text, MaskSize size);
MaskExtent append_string_runs(std::string_view text, MaskSize size, Buffer<uint32_t>& runs);

// Encodes a mask as a compressed COCO string.
void append_string(Runs mask, Buffer<char>& text);

// Calls `visit(column, top, bottom)` for each foreground run, split at the ends of columns.
template <class Visit>
void for_each_column_run(Runs mask, uint32_t height, const Visit& visit) {
  uint32_t start = 0;
  for (size_t run = 1; run < mask.size(); start += mask[run], run += 2) {
    start += mask[run - 1];
    if (mask[run] == 0) continue;
    uint32_t column = start / height, top = start % height, remaining = mask[run];
    while (remaining > height - top) {
      visit(column++, top, height);
      remaining -= height - top;
      top = 0;
    }
    visit(column, top, top + remaining);
  }
}

// Returns the number of pixels in both of two masks of one size.
uint32_t shared_area(Runs a, Runs b);

// Returns an upper bound on the pixels that two masks with these extents share.
inline uint32_t max_shared_area(const MaskExtent& a, const MaskExtent& b) {
  const uint32_t x1 = std::max(a.x1, b.x1), x2 = std::min(a.x2, b.x2);
  const uint32_t y1 = std::max(a.y1, b.y1), y2 = std::min(a.y2, b.y2);
  return x1 < x2 && y1 < y2 ? std::min({(x2 - x1) * (y2 - y1), a.area, b.area}) : 0;
}

// Returns the IoU or, for a crowd, the fraction of the detection inside it. The result grows with
// `shared`, so max_shared_area gives an upper bound.
inline double mask_overlap(uint32_t shared, uint32_t detection_area, uint32_t object_area,
                           bool is_crowd) {
  if (shared == 0) return 0;
  const double whole = is_crowd ? detection_area : 1.0 * detection_area + object_area - shared;
  return shared / whole;
}

}  // namespace boxscore::masks

// What must hold of every mask, shared by the fuzzers that make them.
#pragma once

#include <algorithm>

#include "checks.hpp"
#include "masks/boundary.hpp"
#include "masks/dense.hpp"
#include "masks/merge.hpp"

namespace boxscore::fuzz {

using namespace masks;

// Larger masks are checked through their runs only.
constexpr uint32_t kMaxDensePixels = 1 << 12;

inline Buffer<uint32_t> merged(Runs a, Runs b, MaskSize size, Merge how) {
  Buffer<uint32_t> runs;
  append_merged(2, size, how, runs, [&](size_t index) { extend(runs, index == 0 ? a : b); });
  return runs;
}

inline void check_pair(Runs a, Runs b, MaskSize size) {
  const MaskExtent first = measure_runs(a, size), second = measure_runs(b, size);
  const uint32_t shared = shared_area(a, b);
  require(shared == shared_area(b, a) && shared <= max_shared_area(first, second));
  require(shared == measure_runs(merged(a, b, size, Merge::intersect), size).area);
  require(first.area - shared + second.area ==
          measure_runs(merged(a, b, size, Merge::unite), size).area);
}

inline MaskExtent measure_pixels(const Buffer<uint8_t>& by_row, uint32_t width) {
  MaskExtent box{0, UINT32_MAX, UINT32_MAX, 0, 0};
  for (uint32_t at = 0; at < by_row.size(); ++at) {
    if (by_row[at] == 0) continue;
    const uint32_t x = at % width, y = at / width;
    box = {box.area + 1, std::min(box.x1, x), std::min(box.y1, y), std::max(box.x2, x + 1),
           std::max(box.y2, y + 1)};
  }
  return box.area > 0 ? box : MaskExtent{};
}

inline void check_mask(Runs mask, MaskSize size) {
  const MaskExtent extent = measure_runs(mask, size);
  Buffer<char> text;
  append_string(mask, text);
  Buffer<uint32_t> runs;
  require(append_string_runs({text.data(), text.size()}, size, runs) == extent);
  require(std::equal(runs.begin(), runs.end(), mask.begin(), mask.end()));

  const Buffer<uint32_t> reversed(mask.rbegin(), mask.rend());
  check_pair(mask, reversed, size);
  if (size.pixels() > kMaxDensePixels || size.width > kMaxDensePixels) return;

  const Buffer<uint32_t> canonical = merged(mask, mask, size, Merge::unite);
  Buffer<uint8_t> pixels(size.pixels());
  for (const PixelOrder order : {PixelOrder::by_column, PixelOrder::by_row}) {
    paint(mask, size, order, pixels.data());
    runs.clear();
    DenseEncoder().append_runs(pixels.data(), size, order, runs);
    require(runs == canonical);
  }
  require(measure_pixels(pixels, size.width) == extent);

  runs.clear();
  BoundaryTracer(0.05).append_runs(mask, size, runs);
  MaskExtent band = measure_runs(runs, size);
  require(shared_area(runs, mask) == band.area);
  band.area = extent.area;
  require(band == extent);
}

}  // namespace boxscore::fuzz

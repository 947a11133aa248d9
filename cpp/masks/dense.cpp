#include "masks/dense.hpp"

#include <functional>
#include <numeric>

#include "masks/merge.hpp"
#include "simd/dispatch.hpp"
#include "simd/rle_kernels.hpp"

namespace boxscore::masks {
namespace {

// Appends the indices of the pixels that differ from the one `step` before them.
void append_changes(const uint8_t* pixels, size_t count, size_t step, Buffer<uint32_t>& out) {
  constexpr size_t kBlock = 8192;
  uint32_t indices[kBlock];
  const auto changes = simd::kernels<simd::RleKernels>().changes;
  for (size_t begin = step, end = 0; begin < count; begin = end) {
    // Blocks end at aligned addresses, so that only the first and the last load partial vectors.
    end = std::min(count, begin + kBlock - reinterpret_cast<uintptr_t>(pixels + begin) % kBlock);
    out.insert(out.end(), indices, indices + changes(pixels, step, begin, end, indices));
  }
}

// Paints a zeroed image. It marks the pixels at which a column changes, and then XORs each row of
// the mask's bounding box with the row above.
void paint_by_row(Runs mask, MaskSize size, uint8_t* pixels) {
  const size_t width = size.width;
  for_each_column_run(mask, size.height, [=](uint32_t column, uint32_t top, uint32_t bottom) {
    pixels[top * width + column] ^= 1;
    if (bottom < size.height) pixels[bottom * width + column] ^= 1;
  });
  const MaskExtent box = measure_runs(mask, size);
  for (size_t y = size_t{box.y1} + 1; y <= box.y2 && y < size.height; ++y) {
    uint8_t* const row = pixels + y * width;
    std::transform(row + box.x1, row + box.x2, row - width + box.x1, row + box.x1, std::bit_xor());
  }
}

}  // namespace

void DenseEncoder::append_runs(const uint8_t* pixels, MaskSize size, PixelOrder order,
                               Buffer<uint32_t>& runs) {
  const size_t first = runs.size();
  if (size.pixels() > 0) {
    if (pixels[0] != 0) runs.push_back(0);
    if (order == PixelOrder::by_column) {
      append_changes(pixels, size.pixels(), 1, runs);
    } else {
      append_changes_by_row(pixels, size, runs);
    }
  }
  changes_to_runs(runs, first, size);
}

// Finds the changes in memory order, which is fast, and then counting-sorts them by column.
void DenseEncoder::append_changes_by_row(const uint8_t* pixels, MaskSize size,
                                         Buffer<uint32_t>& runs) {
  // The top of a column follows the bottom of the one before.
  changes_.clear();
  const uint8_t* const last_row = pixels + (size.pixels() - size.width);
  for (uint32_t column = 1; column < size.width; ++column) {
    if ((pixels[column] == 0) != (last_row[column - 1] == 0)) changes_.push_back(column);
  }
  append_changes(pixels, size.pixels(), size.width, changes_);

  slots_.assign(size.width, 0);
  for (const uint32_t index : changes_) ++slots_[index % size.width];
  std::exclusive_scan(slots_.begin(), slots_.end(), slots_.begin(), 0U);
  const size_t first = runs.size();
  runs.resize(first + changes_.size());
  for (const uint32_t index : changes_) {
    const uint32_t row = index / size.width, column = index % size.width;
    runs[first + slots_[column]++] = column * size.height + row;
  }
}

void paint(Runs mask, MaskSize size, PixelOrder order, uint8_t* pixels) {
  std::fill_n(pixels, size.pixels(), 0);
  if (order == PixelOrder::by_row) return paint_by_row(mask, size, pixels);
  for (size_t run = 1; run < mask.size(); run += 2) {
    pixels = std::fill_n(pixels + mask[run - 1], mask[run], 1);
  }
}

}  // namespace boxscore::masks

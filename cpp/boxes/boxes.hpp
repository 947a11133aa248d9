// The formats and overlaps of upright boxes, given as rows of four numbers.
#pragma once

#include <algorithm>
#include <atomic>
#include <span>

#include "base/parallel.hpp"
#include "simd/box_kernels.hpp"
#include "simd/dispatch.hpp"

namespace boxscore::boxes {

using simd::BoxFormat;
using simd::kLargestCoordinate;
using simd::OverlapKind;

template <class T>
const simd::BoxFunctions<T>& box_functions() {
  return simd::kernels<simd::BoxKernels>();
}

// Writes the boxes in another format. Returns whether all coordinates were valid.
template <class T>
bool convert_boxes(std::span<const T> boxes, BoxFormat from, BoxFormat to, T* out) {
  constexpr size_t kBlock = (size_t{1} << 19U) / sizeof(T);
  std::atomic<bool> are_valid = true;
  // While the boxes fit the cache, handing half of them to another core costs more than it saves.
  parallel_blocks(boxes.size(), kBlock, workers_for(boxes.size(), 8 * kBlock),
                  [&](size_t begin, size_t end, size_t /*worker*/) {
                    if (!box_functions<T>().convert(boxes.data() + begin, (end - begin) / 4, from,
                                                    to, out + begin)) {
                      are_valid = false;
                    }
                  });
  return are_valid;
}

// Fills a matrix with a row for each box of `a` and a column for each box of `b`.
template <class T>
void overlap_matrix(OverlapKind kind, BoxFormat format, std::span<const T> a, std::span<const T> b,
                    T* out) {
  constexpr size_t kRows = simd::BoxFunctions<T>::kTileRows;
  constexpr size_t kColumns = simd::BoxFunctions<T>::kTileColumns;
  constexpr size_t kBytesPerThread = size_t{1} << 20U;
  const size_t rows = a.size() / 4, columns = b.size() / 4;
  const size_t tiles_down = (rows + kRows - 1) / kRows;
  const size_t tiles_across = (columns + kColumns - 1) / kColumns;
  const auto fill = [&](size_t first_tile, size_t last_tile, size_t /*worker*/) {
    for (size_t tile = first_tile; tile < last_tile; ++tile) {
      const size_t row = tile / tiles_across * kRows, column = tile % tiles_across * kColumns;
      box_functions<T>().overlap_tile(kind, format, &a[4 * row], std::min(kRows, rows - row),
                                      &b[4 * column], std::min(kColumns, columns - column),
                                      out + row * columns + column, columns);
    }
  };
  // A task has the work of two full tiles, however narrow the matrix is.
  const size_t block = 2 * kColumns / std::clamp<size_t>(columns, 1, kColumns);
  const size_t bytes = a.size_bytes() + b.size_bytes() + rows * columns * sizeof(T);
  parallel_blocks(tiles_down * tiles_across, block, workers_for(bytes, kBytesPerThread), fill);
}

// Fills a matrix with pycocotools' overlaps, one row for each object. The row of a crowd is then
// overwritten with the fraction of each detection inside it, so the kernel need not test for
// crowds.
inline void coco_overlap_matrix(std::span<const double> objects_xywh,
                                std::span<const bool> is_crowd,
                                std::span<const double> detections_xywh, double* out) {
  overlap_matrix(OverlapKind::iou, BoxFormat::xywh, objects_xywh, detections_xywh, out);
  for (size_t row = 0; row < is_crowd.size(); ++row) {
    if (!is_crowd[row]) continue;
    overlap_matrix(OverlapKind::ioa, BoxFormat::xywh, detections_xywh,
                   objects_xywh.subspan(4 * row, 4), out + row * (detections_xywh.size() / 4));
    check_interrupt();
  }
}

// Writes the overlap of each box of `a` with the box in the same row of `b`.
template <class T>
void overlap_pairs(OverlapKind kind, BoxFormat format, std::span<const T> a, std::span<const T> b,
                   T* out) {
  constexpr size_t kBlock = 16384;
  const size_t count = a.size() / 4;
  parallel_blocks(count, kBlock, workers_for(count, 4 * kBlock),
                  [&](size_t begin, size_t end, size_t /*worker*/) {
                    box_functions<T>().overlap_pairs(kind, format, a.data() + 4 * begin,
                                                     b.data() + 4 * begin, end - begin,
                                                     out + begin);
                  });
}

}  // namespace boxscore::boxes

#include "boxes/rotated.hpp"

#include <algorithm>
#include <array>

#include "base/parallel.hpp"
#include "boxes/box_tree.hpp"
#include "boxes/spatial_sort.hpp"

namespace boxscore::boxes {
namespace {

// Writes the IoUs of one box with chosen others into its row of a matrix. It hands them to the
// kernel in batches, so that the processor can work on several pairs at once.
template <class T>
class RowFiller {
 public:
  RowFiller(const Quad& quad, std::span<const Quad> others, T* row)
      : quad_(quad), others_(others), row_(row) {}

  void add(uint32_t column) {
    columns_[count_] = column;
    outlines_[count_] = others_[column].outlines.data();
    if (++count_ == kBatchSize) flush();
  }

  void flush() {
    std::array<double, kBatchSize> areas;
    simd::kernels<simd::QuadKernels>().shared_areas(quad_.outlines[0], outlines_.data(), count_,
                                                    areas.data());
    for (size_t at = 0; at < count_; ++at) {
      const Quad& other = others_[columns_[at]];
      const double shared = without_noise(areas[at], quad_, other);
      row_[columns_[at]] = static_cast<T>(iou_given(shared, quad_, other));
    }
    count_ = 0;
  }

 private:
  static constexpr size_t kBatchSize = 256;

  const Quad& quad_;
  std::span<const Quad> others_;
  T* row_;
  std::array<uint32_t, kBatchSize> columns_;
  std::array<const Outline*, kBatchSize> outlines_;
  size_t count_ = 0;
};

}  // namespace

Buffer<double> corners_of_rows(std::span<const double> rows) {
  Buffer<double> corners;
  corners.reserve(rows.size() / 5 * 8);
  for (size_t at = 0; at < rows.size(); at += 5) {
    const Outline outline = quad_of_row(&rows[at]).outlines[0];
    for (size_t corner = 0; corner < 4; ++corner) {
      corners.push_back(outline.origin_x + outline.x[corner]);
      corners.push_back(outline.origin_y + outline.y[corner]);
    }
  }
  return corners;
}

// Most pairs do not overlap, so each row starts as zeros, and a tree of `b` finds the pairs that
// may.
template <class T>
void rotated_iou_matrix(std::span<const T> a, std::span<const T> b, T* out) {
  constexpr size_t kPairsPerTask = 32768;
  const size_t rows = a.size() / 5, columns = b.size() / 5;
  if (rows == 0 || columns == 0) return;

  const Buffer<Quad> quads = quads_of_rows(b);
  Buffer<Keyed> order(columns);
  for (uint32_t column = 0; column < columns; ++column) order[column].index = column;
  sort_spatially(order, [&](size_t column) { return bounds_of(quads[column]); });
  BoxTree<double> tree;
  tree.assign(columns, [&](size_t position) { return bounds_of(quads[order[position].index]); });

  const auto fill = [&](size_t begin, size_t end, size_t /*worker*/) {
    Buffer<NodeEntries> scratch;
    for (size_t row = begin; row < end; ++row) {
      const Quad quad = quad_of_row(&a[5 * row]);
      T* ious = out + row * columns;
      std::fill_n(ious, columns, T{0});
      RowFiller<T> filler(quad, quads, ious);
      tree.for_each_position(tree.neighbors(bounds_of(quad), 0, scratch),
                             [&](size_t position) { filler.add(order[position].index); });
      filler.flush();
    }
  };
  parallel_blocks(rows, kPairsPerTask / columns + 1, workers_for(rows * columns, 2 * kPairsPerTask),
                  fill);
}

template <class T>
void rotated_iou_pairs(std::span<const T> a, std::span<const T> b, T* out) {
  constexpr size_t kBlock = 1024;
  const size_t count = a.size() / 5;
  parallel_blocks(
      count, kBlock, workers_for(count, kBlock), [&](size_t begin, size_t end, size_t /*worker*/) {
        for (size_t at = begin; at < end; ++at) {
          out[at] = static_cast<T>(iou(quad_of_row(&a[5 * at]), quad_of_row(&b[5 * at])));
        }
      });
}

template void rotated_iou_matrix(std::span<const float>, std::span<const float>, float*);
template void rotated_iou_matrix(std::span<const double>, std::span<const double>, double*);
template void rotated_iou_pairs(std::span<const float>, std::span<const float>, float*);
template void rotated_iou_pairs(std::span<const double>, std::span<const double>, double*);

}  // namespace boxscore::boxes

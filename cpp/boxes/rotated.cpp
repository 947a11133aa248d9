#include "boxes/rotated.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "boxes/box_tree.hpp"
#include "boxes/spatial_sort.hpp"

namespace boxscore::geometry {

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

// Most pairs are apart, so a row starts as zeros and a tree of `b` supplies the few others.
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
    Buffer<Lanes> scratch;
    Buffer<uint32_t> near(columns);
    std::vector<const Outline*> outlines(columns);
    Buffer<double> shared(columns);
    for (size_t row = begin; row < end; ++row) {
      const Quad quad = quad_of_row(&a[5 * row]);
      size_t count = 0;
      tree.for_each_position(tree.neighbours(bounds_of(quad), 0, scratch), [&](size_t position) {
        near[count] = order[position].index;
        outlines[count++] = quads[order[position].index].outlines.data();
      });
      // One call for the row lets the long chains of arithmetic of its pairs overlap.
      simd::kernels<simd::QuadKernels>().shared_areas(quad.outlines[0], outlines.data(), count,
                                                      shared.data());
      T* ious = out + row * columns;
      std::fill_n(ious, columns, T{0});
      for (size_t at = 0; at < count; ++at) {
        const Quad& other = quads[near[at]];
        ious[near[at]] =
            static_cast<T>(iou_given(without_noise(shared[at], quad, other), quad, other));
      }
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

}  // namespace boxscore::geometry

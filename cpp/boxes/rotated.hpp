// The IoU of many rotated boxes, given as rows of cx, cy, width, height and radians.
#pragma once

#include <span>

#include "base/buffer.hpp"
#include "boxes/quad.hpp"
#include "simd/tree_kernels.hpp"

namespace boxscore::boxes {

template <class T>
Quad quad_of_row(const T* row) {
  return Quad::from_rotated(row[0], row[1], row[2], row[3], row[4]);
}

template <class T>
Buffer<Quad> quads_of_rows(std::span<const T> rows) {
  Buffer<Quad> quads(rows.size() / 5);
  for (size_t at = 0; at < quads.size(); ++at) quads[at] = quad_of_row(&rows[5 * at]);
  return quads;
}

inline simd::Bounds<double> bounds_of(const Quad& quad) {
  return {quad.x1, quad.y1, quad.x2, quad.y2, quad.area};
}

// Returns x1, y1, ..., x4, y4 for each box. The first edge runs along its width.
Buffer<double> corners_of_rows(std::span<const double> rows);

// Fills a matrix with a row for each box of `a` and a column for each box of `b`.
template <class T>
void rotated_iou_matrix(std::span<const T> a, std::span<const T> b, T* out);

// Writes the IoU of each box of `a` with the box in the same row of `b`.
template <class T>
void rotated_iou_pairs(std::span<const T> a, std::span<const T> b, T* out);

}  // namespace boxscore::boxes

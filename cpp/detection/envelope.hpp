// The envelope of a precision-recall curve: the best precision at or beyond each recall.
#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.hpp"

namespace boxscore::detection {

// A point of a precision-recall curve, just after a true positive.
struct Point {
  uint32_t true_positives, false_positives;
};

// Returns the corners of a curve's envelope, by rising recall: the points that are more precise
// than all later ones. The curve is `point_at(1)` to `point_at(points)`, and `point_at(0)` is zero.
// The result lies in `scratch`.
template <class PointAt>
std::span<const Point> envelope_corners(size_t points, const PointAt& point_at,
                                        Buffer<Point>& scratch) {
  scratch.resize(points + 1);
  size_t next = points;
  uint64_t best_true = 0, best_false = 1;
  for (size_t i = points; i > 0; --i) {
    const Point point = point_at(i);
    // Precisions are compared as fractions, which is exact.
    const uint64_t is_better =
        point.true_positives * best_false > best_true * point.false_positives;
    // A true positive that a resample leaves out adds no recall.
    const uint64_t adds_recall = point.true_positives > point_at(i - 1).true_positives;
    // Masks take the place of an `if`, whose outcome the CPU could not predict.
    const uint64_t is_corner = is_better & adds_recall;
    best_true ^= (best_true ^ point.true_positives) & -is_corner;
    best_false ^= (best_false ^ point.false_positives) & -is_corner;
    scratch[next] = point;
    next -= is_corner;
  }
  return std::span(scratch).subspan(next + 1);
}

}  // namespace boxscore::detection

// The passes over every pair of samples behind precision, recall, density and coverage.
//
// A float32 matrix product gives each pair's squared distance to within a known error. That settles
// nearly every comparison, and the few pairs that it leaves open are measured in double precision.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.hpp"

namespace boxscore::counting {

// A view of some samples.
template <class T>
struct Samples {
  size_t size() const { return norms.size(); }
  const T* row(size_t index) const { return features + index * dimensions; }

  const T* features;
  size_t dimensions;
  std::span<const double> norms;  // The squared lengths of the vectors that were multiplied.
};

// A view of the dot products of two blocks of samples, both moved by the same offset.
struct Products {
  const float& at(size_t row, size_t column) const {
    return is_by_column ? data[column * rows + row] : data[row * columns + column];
  }

  const float* data;
  size_t rows, columns;
  bool is_by_column;
};

// `nearest` holds, for each of `centers`, the `count` least squared distances so far in rising
// order. This takes `others` into it.
template <class T>
void update_nearest(const Samples<T>& centers, const Samples<T>& others, Products products,
                    size_t count, std::span<double> nearest);

struct BallCounts {
  Buffer<int64_t> others_by_ball;  // For each center, the number of others in its ball.
  Buffer<int64_t> balls_by_other;  // For each other, the number of balls that it lies in.
};

// Counts the pairs in which the other sample is nearer to the center than the center's radius. As
// in scikit-learn, a squared distance is rounded to T before its root is taken.
template <class T>
BallCounts count_inside(const Samples<T>& centers, const Samples<T>& others, Products products,
                        std::span<const T> radii);

}  // namespace boxscore::counting

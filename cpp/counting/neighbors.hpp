// The passes over every pair of samples behind precision, recall, density and coverage.
//
// A float32 matrix product gives each pair's squared distance to within a known error. That settles
// nearly every comparison, and the few pairs that it leaves open are measured in double precision.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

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
  float at(size_t row, size_t column) const {
    return data[row * row_stride + column * column_stride];
  }

  const float* data;
  size_t row_stride, column_stride;
};

// `nearest` holds, for each of `centers`, the `count` least squared distances so far in rising
// order. This takes `others` into it.
template <class T>
void update_nearest(const Samples<T>& centers, const Samples<T>& others, Products products,
                    size_t count, std::span<double> nearest);

// Sets `is_inside[center * others.size() + other]` to whether that sample is nearer to the center
// than its radius. As in scikit-learn, a squared distance is rounded to T before its root is taken.
template <class T>
void find_inside(const Samples<T>& centers, const Samples<T>& others, Products products,
                 std::span<const T> radii, std::span<bool> is_inside);

}  // namespace boxscore::counting

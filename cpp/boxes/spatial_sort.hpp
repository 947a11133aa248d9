// Sorts shapes so that nearby ones are adjacent, which keeps the nodes of a BoxTree small.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "base/sorting.hpp"
#include "simd/tree_kernels.hpp"

namespace boxscore::boxes {

// The range of the centers and the typical size of some shapes along one axis. Centers are kept
// doubled, as `low + high`.
class AxisStatistics {
 public:
  void add(double low, double high) {
    first_ = std::min(first_, low + high);
    last_ = std::max(last_, low + high);
    log_size_ += rough_log(high - low);
  }

  void finish(size_t count) { log_size_ /= static_cast<int64_t>(count); }

  // Returns the approximate geometric mean of the sizes.
  double typical_size() const { return std::bit_cast<float>(static_cast<int32_t>(log_size_)); }

  // Returns the distance from the first center to the last, in typical sizes.
  double span() const { return (last_ - first_) / typical_size(); }

  // Returns the distance from the first center, which is at most `span() * typical_size()`.
  double offset(double low, double high) const { return (low + high) - first_; }

  // Returns 1 for a size under an eighth of the typical one, 2 for over eight times it, and else 0.
  unsigned size_group(double low, double high) const {
    constexpr int64_t kEightfold = 3 << 23;
    const int64_t excess = rough_log(high - low) - log_size_;
    return (excess < -kEightfold ? 1 : 0) + (excess > kEightfold ? 2 : 0);
  }

 private:
  // Approximates a logarithm: the bits of a positive float rise by 2^23 each time it doubles.
  static int64_t rough_log(double size) {
    return std::bit_cast<int32_t>(std::max(static_cast<float>(size), 1e-30F));
  }

  double first_ = HUGE_VAL, last_ = -HUGE_VAL;
  int64_t log_size_ = 0;
};

// Returns the index of a grid cell on the Z-order curve, by interleaving two 16-bit numbers.
inline uint32_t z_order(uint64_t x, uint64_t y) {
  uint64_t both = x | y << 32;
  both = (both | both << 8) & 0x00ff00ff00ff00ff;
  both = (both | both << 4) & 0x0f0f0f0f0f0f0f0f;
  both = (both | both << 2) & 0x3333333333333333;
  both = (both | both << 1) & 0x5555555555555555;
  return static_cast<uint32_t>(both | both >> 31);
}

// Orders items along a Z-order curve through the centers of `bounds_of(item.index)`, and overwrites
// their keys. Shapes of unusual size go into groups of their own, since a large one would stretch
// the node of fifteen others. Each such group, and each crowded cell, is then sorted again.
template <class BoundsOf>
void sort_spatially(std::span<Keyed> items, const BoundsOf& bounds_of) {
  if (items.size() <= simd::kFanOut) return;
  AxisStatistics x, y;
  for (const Keyed& item : items) {
    const auto shape = bounds_of(item.index);
    x.add(shape.x1, shape.x2);
    y.add(shape.y1, shape.y2);
  }
  x.finish(items.size());
  y.finish(items.size());

  const double cells_per_size = UINT16_MAX / std::max({x.span(), y.span(), 1.0});
  const double x_scale = cells_per_size / x.typical_size();
  const double y_scale = cells_per_size / y.typical_size();
  for (Keyed& item : items) {
    const auto shape = bounds_of(item.index);
    const unsigned group = 3 * x.size_group(shape.x1, shape.x2) + y.size_group(shape.y1, shape.y2);
    item.key = group != 0 ? uint64_t{UINT32_MAX} + group
                          : z_order(static_cast<uint16_t>(x.offset(shape.x1, shape.x2) * x_scale),
                                    static_cast<uint16_t>(y.offset(shape.y1, shape.y2) * y_scale));
  }
  sort_by_key(items);
  for_each_run(items, [&](std::span<Keyed> run) {
    if (run.size() > simd::kFanOut && run.size() < items.size()) sort_spatially(run, bounds_of);
  });
}

}  // namespace boxscore::boxes

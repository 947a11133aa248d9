// The order in which shapes make a tight BoxTree.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "base/sorting.hpp"
#include "simd/tree_kernels.hpp"

namespace boxscore::geometry {

// The centres and sizes of some shapes along one axis.
class AxisSurvey {
 public:
  void add(double low, double high) {
    first_ = std::min(first_, low + high);
    last_ = std::max(last_, low + high);
    log_size_ += rough_log(high - low);
  }

  void finish(size_t count) { log_size_ /= static_cast<int64_t>(count); }

  // The geometric mean of the sizes, and how many of it the centres span.
  double typical_size() const { return std::bit_cast<float>(static_cast<int32_t>(log_size_)); }
  double span() const { return (last_ - first_) / typical_size(); }

  // How far a centre lies beyond the first, in units that make the last `span() * typical_size()`.
  double offset(double low, double high) const { return (low + high) - first_; }

  // 1 or 2 for a size over eight times smaller or larger than the typical one, else 0.
  unsigned oddity(double low, double high) const {
    constexpr int64_t kEightfold = 3 << 23;
    const int64_t excess = rough_log(high - low) - log_size_;
    return (excess < -kEightfold ? 1 : 0) + (excess > kEightfold ? 2 : 0);
  }

 private:
  // The bits of a positive float rise by 2^23 each time it doubles.
  static int64_t rough_log(double size) {
    return std::bit_cast<int32_t>(std::max(static_cast<float>(size), 1e-30F));
  }

  double first_ = HUGE_VAL, last_ = -HUGE_VAL;
  int64_t log_size_ = 0;
};

// The place of a cell on the Z-order curve: the bits of two 16-bit numbers, interleaved.
inline uint32_t z_order(uint64_t x, uint64_t y) {
  uint64_t both = x | y << 32;
  both = (both | both << 8) & 0x00ff00ff00ff00ff;
  both = (both | both << 4) & 0x0f0f0f0f0f0f0f0f;
  both = (both | both << 2) & 0x3333333333333333;
  both = (both | both << 1) & 0x5555555555555555;
  return static_cast<uint32_t>(both | both >> 31);
}

// Orders items along a Z-order curve through the centres of `bounds_of(item.index)`, and overwrites
// their keys. Shapes of odd size are set apart, since one would stretch the node of fifteen others.
// Each such group, and each crowded cell, is then ordered again on its own scale.
template <class BoundsOf>
void sort_spatially(std::span<Keyed> items, const BoundsOf& bounds_of) {
  if (items.size() <= simd::kFanOut) return;
  AxisSurvey x, y;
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
    const unsigned oddity = 3 * x.oddity(shape.x1, shape.x2) + y.oddity(shape.y1, shape.y2);
    item.key = oddity != 0 ? uint64_t{UINT32_MAX} + oddity
                           : z_order(static_cast<uint16_t>(x.offset(shape.x1, shape.x2) * x_scale),
                                     static_cast<uint16_t>(y.offset(shape.y1, shape.y2) * y_scale));
  }
  sort_by_key(items);
  for_each_run(items, [&](std::span<Keyed> run) {
    if (run.size() > simd::kFanOut && run.size() < items.size()) sort_spatially(run, bounds_of);
  });
}

}  // namespace boxscore::geometry

#include "detection/reach_index.hpp"

#include <algorithm>
#include <cmath>

#include "boxes/spatial_sort.hpp"
#include "simd/box_kernels.hpp"

namespace boxscore::detection {
namespace {

using Bounds = boxes::Bounds<double>;
constexpr double kFar = simd::kLargestCoordinate;

bool fits_iou_tree(const Reach& reach) {
  const auto [x1, y1, x2, y2, area] = reach.bounds;
  return reach.is_iou && x1 >= -kFar && y1 >= -kFar && x2 <= kFar && y2 <= kFar;
}

// Returns a finite box that has some area in common with another such box if their originals
// touch. A side that is NaN moves as far out as any can.
Bounds padded(const Bounds& bounds) {
  const auto lower = [](double side) {
    const double finite = side > -kFar ? std::min(side, kFar) : -kFar;
    return finite - 1e-9 * (1 + std::abs(finite));
  };
  return {lower(bounds.x1), lower(bounds.y1), -lower(-bounds.x2), -lower(-bounds.y2), 1};
}

}  // namespace

void ReachIndex::assign(std::span<const Reach> objects) {
  const auto fill = [&](Tree& tree, bool by_iou) {
    const auto bounds_of = [&](size_t i) {
      return by_iou ? objects[i].bounds : padded(objects[i].bounds);
    };
    Buffer<Keyed> order;
    for (uint32_t i = 0; i < objects.size(); ++i) {
      if (fits_iou_tree(objects[i]) == by_iou) order.push_back({0, i});
    }
    boxes::sort_spatially(order, bounds_of);
    tree.objects.clear();
    for (const Keyed& item : order) tree.objects.push_back(item.index);
    tree.boxes.assign(order.size(), [&](size_t at) { return bounds_of(tree.objects[at]); });
  };
  fill(by_iou_, true);
  fill(by_touch_, false);
}

std::span<const uint32_t> ReachIndex::near(const Reach& detection, double threshold) {
  // The tree's IoU rounds differently from a geometry's, and must exceed what it is compared with.
  constexpr double kSlack = 0.9;
  near_.clear();
  search(by_iou_, detection.bounds, kSlack * std::min(threshold, 1.0));
  search(by_touch_, padded(detection.bounds), 0);
  std::sort(near_.begin(), near_.end());
  return near_;
}

void ReachIndex::search(const Tree& tree, const Bounds& query, double threshold) {
  if (tree.boxes.is_empty()) return;
  tree.boxes.for_each_position(tree.boxes.neighbors(query, threshold, leaves_),
                               [&](size_t position) { near_.push_back(tree.objects[position]); });
}

}  // namespace boxscore::detection

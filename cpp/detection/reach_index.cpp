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

Buffer<uint32_t> spatial_order(std::span<const Reach> reaches) {
  Buffer<Keyed> items(reaches.size());
  for (uint32_t i = 0; i < items.size(); ++i) items[i].index = i;
  boxes::sort_spatially(items, [&](size_t i) { return padded(reaches[i].bounds); });
  Buffer<uint32_t> order(items.size());
  std::transform(items.begin(), items.end(), order.begin(), [](Keyed item) { return item.index; });
  return order;
}

void ReachIndex::assign(std::span<const Reach> objects) {
  order_ = spatial_order(objects);
  const auto fits = [&](uint32_t i) { return fits_iou_tree(objects[i]); };
  const size_t split = std::stable_partition(order_.begin(), order_.end(), fits) - order_.begin();
  by_iou_.boxes.assign(split, [&](size_t at) { return objects[order_[at]].bounds; });
  by_touch_.boxes.assign(order_.size() - split,
                         [&](size_t at) { return padded(objects[order_[split + at]].bounds); });
  by_touch_.first_position = split;
}

std::span<const uint32_t> ReachIndex::near(const Reach& detection, double threshold) {
  // The tree's IoU rounds differently from a geometry's, and must exceed what it is compared with.
  constexpr double kSlack = 0.9;
  near_.clear();
  search(by_iou_, detection.bounds, detection.is_iou ? kSlack * std::min(threshold, 1.0) : 0);
  search(by_touch_, padded(detection.bounds), 0);
  return near_;
}

void ReachIndex::search(const Tree& tree, const Bounds& query, double threshold) {
  if (tree.boxes.is_empty()) return;
  tree.boxes.for_each_position(
      tree.boxes.neighbors(query, threshold, leaves_),
      [&](size_t position) { near_.push_back(tree.first_position + position); });
}

}  // namespace boxscore::detection

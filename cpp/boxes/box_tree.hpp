// Finds the shapes that overlap a given one without visiting the rest: a packed R-tree whose nodes
// are tested a vector at a time. Shapes can be removed, but not added.
#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "base/buffer.hpp"
#include "simd/dispatch.hpp"
#include "simd/tree_kernels.hpp"

namespace boxscore::geometry {

using simd::Bounds;
using simd::kFanOut;
using simd::Lanes;

template <class T>
class BoxTree {
 public:
  // Holds `bounds_of(0)` to `bounds_of(count - 1)` at those positions. Any order gives the same
  // answers, and sort_spatially gives them soonest.
  template <class BoundsOf>
  void assign(size_t count, const BoundsOf& bounds_of) {
    size_t first_node = 0;
    depth_ = 0;
    for (size_t room = kFanOut; room < count; room *= kFanOut, ++depth_) {
      first_node = first_node * kFanOut + 1;
    }
    first_slot_ = first_node * kFanOut;
    nodes_.clear();
    nodes_.resize(first_node + count / kFanOut + 1);
    occupied_.assign(nodes_.size(), 0);

    fill_level(first_node, count, bounds_of);
    for (; first_node > 0; first_node /= kFanOut) {
      const size_t lanes = count;
      count = (count + kFanOut - 1) / kFanOut;
      fill_level(first_node / kFanOut, count, [&](size_t child) {
        return around(nodes_[first_node + child], std::min(kFanOut, lanes - child * kFanOut));
      });
    }
  }

  Bounds<T> bounds(size_t position) const {
    const size_t slot = first_slot_ + position;
    return lane_of(nodes_[slot / kFanOut], slot % kFanOut);
  }

  bool is_empty() const { return occupied_[0] == 0; }

  bool holds(size_t position) const {
    const size_t slot = first_slot_ + position;
    return ((occupied_[slot / kFanOut] >> (slot % kFanOut)) & 1) != 0;
  }

  void remove(Lanes lanes) {
    while ((occupied_[lanes.node] &= ~lanes.mask) == 0 && lanes.node != 0) {
      lanes = lanes_of_slot(lanes.node - 1);
    }
  }

  void remove(size_t position) { remove(lanes_of_slot(first_slot_ + position)); }

  // The shapes whose IoU with `query` can exceed `limit` >= 0; of upright boxes, exactly those
  // whose IoU does. The result lies in `scratch`, of which each thread brings its own.
  std::span<const Lanes> neighbours(const Bounds<T>& query, T limit, Buffer<Lanes>& scratch) const {
    scratch.resize(nodes_.size());
    const simd::TreeFunctions<T>& functions = simd::kernels<simd::TreeKernels>();
    return {scratch.data(), functions.search(nodes_.data(), occupied_.data(), depth_, query, limit,
                                             scratch.data())};
  }

  template <class Visit>
  void for_each_position(std::span<const Lanes> leaves, const Visit& visit) const {
    for (const Lanes& leaf : leaves) {
      for (uint32_t mask = leaf.mask; mask != 0; mask &= mask - 1) {
        visit(leaf.node * kFanOut + std::countr_zero(mask) - first_slot_);
      }
    }
  }

 private:
  using Node = simd::TreeNode<T>;

  static Lanes lanes_of_slot(size_t slot) {
    return {static_cast<uint32_t>(slot / kFanOut), 1U << (slot % kFanOut)};
  }

  static Bounds<T> lane_of(const Node& node, size_t lane) {
    return {node.x1[lane], node.y1[lane], node.x2[lane], node.y2[lane], node.area[lane]};
  }

  static Bounds<T> around(const Node& node, size_t lanes) {
    Bounds<T> all = lane_of(node, 0);
    for (size_t lane = 1; lane < lanes; ++lane) {
      all = {std::min(all.x1, node.x1[lane]), std::min(all.y1, node.y1[lane]),
             std::max(all.x2, node.x2[lane]), std::max(all.y2, node.y2[lane]),
             std::min(all.area, node.area[lane])};
    }
    return all;
  }

  template <class BoundsOf>
  void fill_level(size_t index, size_t count, const BoundsOf& bounds_of) {
    if (count % kFanOut != 0 || count == 0) nodes_[index + count / kFanOut] = {};
    for (size_t first = 0; first < count; first += kFanOut, ++index) {
      const size_t lanes = std::min(kFanOut, count - first);
      Node& node = nodes_[index];
      for (size_t lane = 0; lane < lanes; ++lane) {
        const Bounds<T> shape = bounds_of(first + lane);
        node.x1[lane] = shape.x1;
        node.y1[lane] = shape.y1;
        node.x2[lane] = shape.x2;
        node.y2[lane] = shape.y2;
        node.area[lane] = shape.area;
      }
      occupied_[index] = (1U << lanes) - 1;
    }
  }

  Buffer<Node> nodes_;
  Buffer<uint16_t> occupied_;  // For each node, a bit for each lane that still holds something.
  size_t depth_ = 0, first_slot_ = 0;
};

}  // namespace boxscore::geometry

// Finds the shapes that overlap a given one without visiting the rest: a packed R-tree whose nodes
// are tested a vector at a time. Shapes can be removed and replaced, but no position added.
#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "base/buffer.hpp"
#include "simd/dispatch.hpp"
#include "simd/tree_kernels.hpp"

namespace boxscore::boxes {

using simd::Bounds;
using simd::kFanOut;
using simd::NodeEntries;

// Boxes in the order of their scores lie all over a large tree, so a search would wait for memory
// unless its nodes were prefetched this many boxes ahead.
constexpr size_t kPrefetchDistance = 8;

template <class T>
class BoxTree {
 public:
  // Fills the tree with `bounds_of(0)` to `bounds_of(count - 1)`, at those positions. Searches give
  // the same results for any order, but are fastest for the order of sort_spatially.
  template <class BoundsOf>
  void assign(size_t count, const BoundsOf& bounds_of) {
    size_t first_node = 0;
    depth_ = 0;
    for (size_t capacity = kFanOut; capacity < count; capacity *= kFanOut, ++depth_) {
      first_node = first_node * kFanOut + 1;
    }
    first_slot_ = first_node * kFanOut;
    nodes_.clear();
    nodes_.resize(first_node + count / kFanOut + 1);
    occupied_.assign(nodes_.size(), 0);

    fill_level(first_node, count, bounds_of);
    for (; first_node > 0; first_node /= kFanOut) {
      const size_t entries = count;
      count = (count + kFanOut - 1) / kFanOut;
      fill_level(first_node / kFanOut, count, [&](size_t child) {
        return enclosing_bounds(nodes_[first_node + child],
                                std::min(kFanOut, entries - child * kFanOut));
      });
    }
  }

  Bounds<T> bounds(size_t position) const {
    const size_t slot = first_slot_ + position;
    return entry_bounds(nodes_[slot / kFanOut], slot % kFanOut);
  }

  // Starts loading the leaf of a position and its parent, which a search from there will read.
  void prefetch(size_t position) const {
    constexpr size_t kCacheLine = 64;
    const size_t leaf = (first_slot_ + position) / kFanOut;
    for (size_t offset = 0; offset < sizeof(Node); offset += kCacheLine) {
      prefetch_after(&nodes_[leaf], offset);
      if (leaf > 0) prefetch_after(&nodes_[(leaf - 1) / kFanOut], offset);
    }
  }

  bool is_empty() const { return occupied_[0] == 0; }

  bool contains(size_t position) const {
    const size_t slot = first_slot_ + position;
    return ((occupied_[slot / kFanOut] >> (slot % kFanOut)) & 1) != 0;
  }

  // Removes entries. A node that becomes empty is removed from its parent.
  void remove(NodeEntries entries) {
    while (true) {
      occupied_[entries.node] &= ~entries.mask;
      if (occupied_[entries.node] != 0 || entries.node == 0) return;
      entries = entry_at(entries.node - 1);
    }
  }

  void remove(size_t position) { remove(entry_at(first_slot_ + position)); }

  void remove_all() { std::fill(occupied_.begin(), occupied_.end(), 0); }

  // Puts a shape at a position, in place of any that is there, and widens the nodes above it.
  void put(size_t position, Bounds<T> shape) {
    for (size_t slot = first_slot_ + position;;) {
      const size_t index = slot / kFanOut;
      set_entry(nodes_[index], slot % kFanOut, shape);
      occupied_[index] |= entry_at(slot).mask;
      if (index == 0) return;
      slot = index - 1;
      shape = enclosing(shape, entry_bounds(nodes_[slot / kFanOut], slot % kFanOut));
    }
  }

  // Returns the shapes whose IoU with `query` can exceed `threshold` >= 0. For upright boxes, these
  // are exactly those whose IoU does. The result lies in `scratch`, so each thread needs its own.
  std::span<const NodeEntries> neighbors(const Bounds<T>& query, T threshold,
                                         Buffer<NodeEntries>& scratch) const {
    scratch.resize(nodes_.size());
    const simd::TreeFunctions<T>& functions = simd::kernels<simd::TreeKernels>();
    return {scratch.data(), functions.search(nodes_.data(), occupied_.data(), depth_, query,
                                             threshold, scratch.data())};
  }

  // Calls `visit(position)` for each shape in a result of `neighbors`.
  template <class Visit>
  void for_each_position(std::span<const NodeEntries> leaves, const Visit& visit) const {
    for (const NodeEntries& leaf : leaves) {
      for (uint32_t mask = leaf.mask; mask != 0; mask &= mask - 1) {
        visit(leaf.node * kFanOut + std::countr_zero(mask) - first_slot_);
      }
    }
  }

 private:
  using Node = simd::TreeNode<T>;

  static NodeEntries entry_at(size_t slot) {
    return {static_cast<uint32_t>(slot / kFanOut), 1U << (slot % kFanOut)};
  }

  static Bounds<T> entry_bounds(const Node& node, size_t entry) {
    return {node.x1[entry], node.y1[entry], node.x2[entry], node.y2[entry], node.area[entry]};
  }

  static void set_entry(Node& node, size_t entry, const Bounds<T>& shape) {
    node.x1[entry] = shape.x1;
    node.y1[entry] = shape.y1;
    node.x2[entry] = shape.x2;
    node.y2[entry] = shape.y2;
    node.area[entry] = shape.area;
  }

  static Bounds<T> enclosing(const Bounds<T>& a, const Bounds<T>& b) {
    return {std::min(a.x1, b.x1), std::min(a.y1, b.y1), std::max(a.x2, b.x2), std::max(a.y2, b.y2),
            std::min(a.area, b.area)};
  }

  static Bounds<T> enclosing_bounds(const Node& node, size_t entries) {
    Bounds<T> all = entry_bounds(node, 0);
    for (size_t entry = 1; entry < entries; ++entry) {
      all = enclosing(all, entry_bounds(node, entry));
    }
    return all;
  }

  // Writes `count` entries to the nodes from `index` on. The unused ones of the last are zeroed.
  template <class BoundsOf>
  void fill_level(size_t index, size_t count, const BoundsOf& bounds_of) {
    if (count % kFanOut != 0 || count == 0) nodes_[index + count / kFanOut] = {};
    for (size_t first = 0; first < count; first += kFanOut, ++index) {
      const size_t entries = std::min(kFanOut, count - first);
      for (size_t entry = 0; entry < entries; ++entry) {
        set_entry(nodes_[index], entry, bounds_of(first + entry));
      }
      occupied_[index] = (1U << entries) - 1;
    }
  }

  Buffer<Node> nodes_;
  Buffer<uint16_t> occupied_;  // For each node, a bit for each entry that is still in use.
  size_t depth_ = 0, first_slot_ = 0;
};

}  // namespace boxscore::boxes

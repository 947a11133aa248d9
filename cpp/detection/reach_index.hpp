// Finds the objects that a detection can overlap, without visiting the others.
#pragma once

#include <cmath>
#include <span>

#include "base/buffer.hpp"
#include "boxes/box_tree.hpp"

namespace boxscore::detection {

// How far a shape reaches. Two shapes can overlap by the threshold only if their reaches touch.
struct Reach {
  boxes::Bounds<double> bounds;  // An upright box, which may be infinite, and the shape's area.
  // Whether the overlap with this shape is at most an IoU, so that shapes of very different areas
  // cannot match it. That is false for a crowd, and for similarities such as OKS.
  bool is_iou = false;
};

constexpr Reach kEverywhere{{-HUGE_VAL, -HUGE_VAL, HUGE_VAL, HUGE_VAL, 0}};

// Returns the indices of some shapes, ordered so that nearby ones are adjacent.
Buffer<uint32_t> spatial_order(std::span<const Reach> reaches);

class ReachIndex {
 public:
  void assign(std::span<const Reach> objects);

  // For each position in the index, the object that is there. Nearby ones are adjacent.
  std::span<const uint32_t> order() const { return order_; }

  // Returns the rising positions of the objects whose overlap with a detection can be at least
  // `threshold` > 0. The result is valid until the next call.
  std::span<const uint32_t> near(const Reach& detection, double threshold);

 private:
  struct Tree {
    boxes::BoxTree<double> boxes;
    size_t first_position = 0;
  };

  void search(const Tree& tree, const boxes::Bounds<double>& query, double threshold);

  Tree by_iou_, by_touch_;
  Buffer<uint32_t> order_, near_;
  Buffer<boxes::NodeEntries> leaves_;
};

}  // namespace boxscore::detection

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
  // Whether the overlap with this object is at most an IoU, so that shapes of very different areas
  // cannot match it. That is false for a crowd, and for similarities such as OKS.
  bool is_iou = false;
};

constexpr Reach kEverywhere{{-HUGE_VAL, -HUGE_VAL, HUGE_VAL, HUGE_VAL, 0}};

class ReachIndex {
 public:
  void assign(std::span<const Reach> objects);

  // Returns, in rising order, the indices of the objects whose overlap with a detection can be at
  // least `threshold` > 0. The result is valid until the next call.
  std::span<const uint32_t> near(const Reach& detection, double threshold);

 private:
  struct Tree {
    boxes::BoxTree<double> boxes;
    Buffer<uint32_t> objects;  // The index of the object at each position.
  };

  void search(const Tree& tree, const boxes::Bounds<double>& query, double threshold);

  Tree by_iou_, by_touch_;
  Buffer<boxes::NodeEntries> leaves_;
  Buffer<uint32_t> near_;
};

}  // namespace boxscore::detection

#pragma once

#include <cstddef>
#include <cstdint>

namespace boxscore::simd {

constexpr size_t kFanOut = 16;

// An upright box, and the area of the shape inside it.
template <class T>
struct Bounds {
  T x1, y1, x2, y2, area;
};

// In a leaf each lane is a shape. Higher up it is the box around a subtree, with the least area in
// it. Lane `i` of node `n` is slot `n * kFanOut + i`, and the child of slot `s` is node `s + 1`.
template <class T>
struct TreeNode {
  T x1[kFanOut], y1[kFanOut], x2[kFanOut], y2[kFanOut], area[kFanOut];
};

// An upper bound on an IoU rounds differently from the IoU, so it is held to this share of a limit.
constexpr double kBoundSlack = 0.999;

template <class T>
struct Neighbour {
  uint32_t slot;
  T overlap;  // The IoU of two upright boxes, and an upper bound on that of other shapes.
};

template <class T>
struct TreeFunctions {
  // Finds the shapes that `query` overlaps by more than `limit` >= 0, among the lanes whose bit is
  // set in `occupied`. `depth` levels lie above the leaves. `queue` has room for every lane in use
  // and one more. The result is a part of it: its start is returned, and its length is `*count`.
  Neighbour<T>* (*search)(const TreeNode<T>* nodes, const uint16_t* occupied, size_t depth,
                          const Bounds<T>& query, T limit, Neighbour<T>* queue, size_t* count);
};

struct TreeKernels : TreeFunctions<float>, TreeFunctions<double> {
  static const TreeKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

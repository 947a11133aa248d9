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

// Some lanes of a node, a bit each.
struct Lanes {
  uint32_t node, mask;
};

template <class T>
struct TreeFunctions {
  // Finds the shapes whose IoU with `query` can exceed `limit` >= 0, among the lanes whose bit is
  // set in `occupied`. For upright boxes these are exactly those whose IoU does. `depth` levels lie
  // above the leaves. `found` has room for each node. Returns how many entries it holds.
  size_t (*search)(const TreeNode<T>* nodes, const uint16_t* occupied, size_t depth,
                   const Bounds<T>& query, T limit, Lanes* found);
};

struct TreeKernels : TreeFunctions<float>, TreeFunctions<double> {
  static const TreeKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

// The nodes of a BoxTree, and the kernel that searches them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace boxscore::simd {

// The number of entries in a node.
constexpr size_t kFanOut = 16;

// An upright box, and the area of the shape inside it.
template <class T>
struct Bounds {
  T x1, y1, x2, y2, area;
};

// In a leaf, each entry is a shape. In an inner node it is the box around a subtree, with the
// smallest area in that subtree. Entry `i` of node `n` is slot `n * kFanOut + i` of the tree, and
// the child of slot `s` is node `s + 1`.
template <class T>
struct TreeNode {
  T x1[kFanOut], y1[kFanOut], x2[kFanOut], y2[kFanOut], area[kFanOut];
};

// An upper bound on an IoU rounds differently from the IoU itself. So that no shape is missed, the
// threshold is multiplied by this before it is compared with a bound.
constexpr double kBoundSlack = 0.999;

// Some entries of one node. `mask` has a bit for each.
struct NodeEntries {
  uint32_t node, mask;
};

template <class T>
struct TreeFunctions {
  // Finds the shapes whose IoU with `query` can exceed `threshold` >= 0, among the entries whose
  // bit is set in `occupied`. For upright boxes, these are exactly those whose IoU does. `depth` is
  // the number of levels above the leaves. Writes the leaves to `out`, which has room for every
  // node, and returns their number.
  size_t (*search)(const TreeNode<T>* nodes, const uint16_t* occupied, size_t depth,
                   const Bounds<T>& query, T threshold, NodeEntries* out);
};

struct TreeKernels : TreeFunctions<float>, TreeFunctions<double> {
  static const TreeKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

#include "simd/tree_kernels.hpp"

#include "simd/box_overlap.hpp"

namespace boxscore::simd {
namespace {

// The highest IoU that the shape in `query` can have with a shape that lies inside `lanes` and has
// at least its area. For two upright boxes neither clamp acts, and this is their IoU to the bit.
template <class V>
inline V highest_iou(const BoxLanes<V>& query, BoxLanes<V> lanes) {
  const V shared = min(intersection(query, lanes), query.area);
  lanes.area = max(lanes.area, shared);
  return share(shared, union_area(query, lanes, shared));
}

// Level by level, so that the loads of one node do not wait for the tests of another.
template <class T>
Neighbour<T>* search(const TreeNode<T>* nodes, const uint16_t* occupied, size_t depth,
                     const Bounds<T>& query, T limit, Neighbour<T>* queue, size_t* count) {
  const BoxLanes<Vec<T>> box{splat(query.x1), splat(query.y1), splat(query.x2), splat(query.y2),
                             splat(query.area)};
  Neighbour<T>* end = queue;
  (end++)->slot = UINT32_MAX;  // The root is the child of the slot before the first.
  for (size_t level = 0; level <= depth; ++level) {
    const T bar = level == depth ? limit : limit * static_cast<T>(kBoundSlack);
    for (const Neighbour<T>* level_end = end; queue != level_end; ++queue) {
      const uint32_t index = queue->slot + 1;
      const TreeNode<T>& node = nodes[index];
      T overlaps[kFanOut];
      uint64_t hits = 0;
      for (size_t at = 0; at < kFanOut; at += kLanes<T>) {
        const Vec<T> iou =
            highest_iou(box, {load(node.x1 + at), load(node.y1 + at), load(node.x2 + at),
                              load(node.y2 + at), load(node.area + at)});
        store(overlaps + at, iou);
        hits |= bits(iou > bar) << at;
      }
      for (hits &= occupied[index]; hits != 0; hits &= hits - 1) {
        const size_t lane = __builtin_ctzll(hits);
        *end++ = {static_cast<uint32_t>(index * kFanOut + lane), overlaps[lane]};
      }
    }
  }
  *count = end - queue;
  return queue;
}

}  // namespace

const TreeKernels TreeKernels::BOXSCORE_TARGET{{simd::search<float>}, {simd::search<double>}};

}  // namespace boxscore::simd

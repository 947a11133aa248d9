#include "simd/tree_kernels.hpp"

#include "simd/box_overlap.hpp"

namespace boxscore::simd {
namespace {

// A bit for each lane of `node` that passes `test`.
template <class T, class Test>
inline uint32_t lanes_where(const TreeNode<T>& node, const Test& test) {
  uint32_t mask = 0;
  for (size_t at = 0; at < kFanOut; at += kLanes<T>) {
    mask |= bits(test(BoxLanes<Vec<T>>{load(node.x1 + at), load(node.y1 + at), load(node.x2 + at),
                                       load(node.y2 + at), load(node.area + at)}))
            << at;
  }
  return mask;
}

// Level by level, so that the loads of one node do not wait for the tests of another.
template <class T>
size_t search(const TreeNode<T>* nodes, const uint16_t* occupied, size_t depth,
              const Bounds<T>& query, T limit, Lanes* found) {
  using Boxes = BoxLanes<Vec<T>>;
  const Boxes box{splat(query.x1), splat(query.y1), splat(query.x2), splat(query.y2),
                  splat(query.area)};

  // An IoU above the limit needs an intersection above this share of the sum of the two areas.
  const T least_share = static_cast<T>(kBoundSlack) * limit / (1 + limit);
  const auto may_exceed = [&](const Boxes& lanes) {
    return intersection(box, lanes) > least_share * (box.area + lanes.area);
  };
  // Bounds can share more than the shapes in them hold. For upright boxes the clamp does nothing.
  const auto exceeds = [&](const Boxes& lanes) {
    const Vec<T> shared = min(intersection(box, lanes), min(box.area, lanes.area));
    return share(shared, union_area(box, lanes, shared)) > limit;
  };

  const auto visit = [&](uint32_t node) {
    return lanes_where(nodes[node], may_exceed) & occupied[node];
  };
  Lanes *level = found, *end = found;
  *end++ = {0, visit(0)};
  for (; depth > 0; --depth) {
    for (const Lanes* level_end = end; level != level_end; ++level) {
      // Test first and queue afterwards: a store whose address hangs on one test can stall the
      // loads of the next.
      const uint32_t first_child = level->node * kFanOut + 1;
      uint32_t masks[kFanOut], passed = 0;
      for (uint32_t rest = level->mask; rest != 0; rest &= rest - 1) {
        const uint32_t lane = __builtin_ctz(rest);
        masks[lane] = visit(first_child + lane);
        passed |= uint32_t{masks[lane] != 0} << lane;
      }
      for (; passed != 0; passed &= passed - 1) {
        const uint32_t lane = __builtin_ctz(passed);
        *end++ = {first_child + lane, masks[lane]};
      }
    }
  }

  const size_t count = end - level;
  for (size_t at = 0; at < count; ++at) {
    const Lanes leaf = level[at];
    found[at] = {leaf.node, leaf.mask & lanes_where(nodes[leaf.node], exceeds)};
  }
  return count;
}

}  // namespace

const TreeKernels TreeKernels::BOXSCORE_TARGET{{simd::search<float>}, {simd::search<double>}};

}  // namespace boxscore::simd

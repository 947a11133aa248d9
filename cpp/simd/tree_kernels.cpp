#include "simd/tree_kernels.hpp"

#include "simd/box_overlap.hpp"

namespace boxscore::simd {
namespace {

// Returns a bit for each entry of `node` that passes `test`.
template <class T, class Test>
inline uint32_t entries_where(const TreeNode<T>& node, const Test& test) {
  uint32_t mask = 0;
  for (size_t at = 0; at < kFanOut; at += kLanes<T>) {
    mask |= bits(test(BoxLanes<Vec<T>>{load(node.x1 + at), load(node.y1 + at), load(node.x2 + at),
                                       load(node.y2 + at), load(node.area + at)}))
            << at;
  }
  return mask;
}

// The search is breadth-first, so that loading one node does not wait for the test of another.
// `out` doubles as its queue.
template <class T>
size_t search(const TreeNode<T>* nodes, const uint16_t* occupied, size_t depth,
              const Bounds<T>& query, T threshold, NodeEntries* out) {
  using Boxes = BoxLanes<Vec<T>>;
  const Boxes box{splat(query.x1), splat(query.y1), splat(query.x2), splat(query.y2),
                  splat(query.area)};

  // An IoU above the threshold needs an intersection above this fraction of the sum of the two
  // areas.
  const T min_fraction = static_cast<T>(kBoundSlack) * threshold / (1 + threshold);
  const auto may_exceed = [&](const Boxes& entries) {
    return intersection(box, entries) > min_fraction * (box.area + entries.area);
  };
  // Two shapes cannot share more than the smaller one's area, even where their bounds do.
  const auto exceeds = [&](const Boxes& entries) {
    const Vec<T> shared = min(intersection(box, entries), min(box.area, entries.area));
    return share(shared, union_area(box, entries, shared)) > threshold;
  };

  const auto visit = [&](uint32_t node) {
    return entries_where(nodes[node], may_exceed) & occupied[node];
  };
  NodeEntries* level = out;
  NodeEntries* end = out;
  *end++ = {0, visit(0)};
  for (; depth > 0; --depth) {
    for (const NodeEntries* level_end = end; level != level_end; ++level) {
      // Test all children before queueing any. A store whose address depends on one test can
      // stall the loads of the next.
      const uint32_t first_child = level->node * kFanOut + 1;
      uint32_t masks[kFanOut], passed = 0;
      for (uint32_t rest = level->mask; rest != 0; rest &= rest - 1) {
        const uint32_t entry = __builtin_ctz(rest);
        masks[entry] = visit(first_child + entry);
        passed |= uint32_t{masks[entry] != 0} << entry;
      }
      for (; passed != 0; passed &= passed - 1) {
        const uint32_t entry = __builtin_ctz(passed);
        *end++ = {first_child + entry, masks[entry]};
      }
    }
  }

  const size_t count = end - level;
  for (size_t at = 0; at < count; ++at) {
    const NodeEntries leaf = level[at];
    out[at] = {leaf.node, leaf.mask & entries_where(nodes[leaf.node], exceeds)};
  }
  return count;
}

}  // namespace

const TreeKernels TreeKernels::BOXSCORE_TARGET{{simd::search<float>}, {simd::search<double>}};

}  // namespace boxscore::simd

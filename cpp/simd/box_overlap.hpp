// The overlap of axis-aligned boxes, lane by lane, for every kernel that needs it.
#pragma once

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {  // NOLINT(misc-anonymous-namespace-in-header)

// One box in each lane. The area is stored, because COCO computes it from the given width and
// height, and the difference of two corners can round differently.
template <class V>
struct BoxLanes {
  V x1, y1, x2, y2, area;
};

template <class V>
inline V intersection(const BoxLanes<V>& a, const BoxLanes<V>& b) {
  const V right = min(a.x2, b.x2), bottom = min(a.y2, b.y2);
  return (right - min(max(a.x1, b.x1), right)) * (bottom - min(max(a.y1, b.y1), bottom));
}

// The order of operations is that of both pycocotools and torchvision.
template <class V>
inline V union_area(const BoxLanes<V>& a, const BoxLanes<V>& b, V shared) {
  return (a.area + b.area) - shared;
}

// Returns part / whole, or 0 where the whole is empty.
template <class V>
inline V share(V part, V whole) {
  return whole > V{} ? part / whole : V{};
}

// Returns the IoU or, where `b` is a crowd, the fraction of `a` inside it. `is_crowd` is a bool, or
// a vector of flags.
template <class V, class Flags>
[[gnu::always_inline]] inline V box_overlap(const BoxLanes<V>& a, const BoxLanes<V>& b,
                                            Flags is_crowd) {
  const V shared = intersection(a, b);
  return share(shared, is_crowd ? a.area : union_area(a, b, shared));
}

// Returns the IoS: the intersection over the area of the smaller box.
template <class V>
inline V share_of_smaller(const BoxLanes<V>& a, const BoxLanes<V>& b, V shared) {
  return share(shared, min(a.area, b.area));
}

}  // namespace
}  // namespace boxscore::simd

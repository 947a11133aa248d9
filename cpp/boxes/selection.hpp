// What suppression, merging and fusion share: they visit each class's boxes by descending score,
// and compare overlaps with a threshold.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include "base/buffer.hpp"
#include "base/sorting.hpp"
#include "simd/box_kernels.hpp"
#include "simd/box_overlap.hpp"
#include "simd/tree_kernels.hpp"

namespace boxscore::boxes {

using simd::Bounds;
using simd::OverlapKind;

// The slots of a BoxTree are numbered in 32 bits.
constexpr size_t kMaxBoxes = size_t{1} << 30;

// What every kind of suppression takes besides the boxes.
struct NmsInputs {
  Buffer<Keyed> candidates;          // The boxes that reach `min_score`, keyed by key_of_score.
  std::span<const int64_t> classes;  // One for each box, or empty if all are of one class.
  double min_score;
  size_t max_output;
};

// `min_score` is first rounded to the type of the scores, so that a float32 0.7 reaches 0.7.
template <class T>
NmsInputs make_nms_inputs(std::span<const T> scores, std::span<const int64_t> classes,
                          double min_score, size_t max_output) {
  const auto threshold = static_cast<T>(min_score);
  Buffer<Keyed> candidates(scores.size());
  size_t count = 0;
  for (uint32_t index = 0; index < scores.size(); ++index) {
    if (scores[index] >= threshold) candidates[count++] = {key_of_score(scores[index]), index};
  }
  candidates.resize(count);
  return {std::move(candidates), classes, threshold, max_output};
}

// Calls `select(ranked, kept)` with the boxes of each class by descending score. `select` appends
// those that it keeps to `kept`. Returns the kept boxes of all classes by descending score.
template <class Select>
Buffer<Keyed> select_by_class(NmsInputs& inputs, const Select& select) {
  Buffer<Keyed>& candidates = inputs.candidates;
  Buffer<Keyed> kept;
  kept.reserve(candidates.size());
  if (inputs.classes.empty()) {
    sort_by_key(candidates);
    select(candidates, kept);
    return kept;
  }

  // Returns the positions in `items`, sorted by `key_of(item)`.
  const auto order_by = [](const Buffer<Keyed>& items, const auto& key_of) {
    Buffer<Keyed> order(items.size());
    for (uint32_t at = 0; at < items.size(); ++at) order[at] = {key_of(items[at]), at};
    sort_by_key(order);
    return order;
  };
  Buffer<Keyed> by_class = order_by(candidates, [&](const Keyed& box) {
    return static_cast<uint64_t>(inputs.classes[box.index]);
  });
  for_each_run(by_class, [&](std::span<Keyed> group) {
    for (Keyed& item : group) item = candidates[item.index];
    sort_by_key(group);
    select(group, kept);
  });

  // Restore the input order first, so that the stable sort by score leaves ties in that order.
  Buffer<Keyed> merged = order_by(kept, [](const Keyed& item) { return uint64_t{item.index}; });
  for (Keyed& item : merged) item = kept[item.index];
  sort_by_key(merged);
  merged.resize(std::min(merged.size(), inputs.max_output));
  return merged;
}

// A box is suppressed when its overlap with a kept one is above `value`, or equal if `inclusive`.
struct NmsThreshold {
  OverlapKind kind;  // iou or ios.
  double value;
  bool inclusive;
};

// Returns the value that an overlap of type T must exceed to suppress a box. As in torchvision, the
// result is that of comparing a float32 IoU with the float64 threshold. An inclusive threshold is
// first rounded to T, so that an IoU of 3/10 reaches 0.3.
template <class T>
T limit_of(NmsThreshold threshold) {
  const auto rounded = static_cast<T>(threshold.value);
  const bool equality_suppresses = threshold.inclusive || rounded > threshold.value;
  return equality_suppresses ? std::nextafter(rounded, T{-1}) : rounded;
}

// A box with a negative side intersects nothing, but a BoxTree needs an area of at least zero.
template <class T>
Bounds<T> bounds_of_box(const T* xyxy) {
  return {xyxy[0], xyxy[1], xyxy[2], xyxy[3], std::abs((xyxy[2] - xyxy[0]) * (xyxy[3] - xyxy[1]))};
}

// Returns the IoU or IoS of two shapes that share this area.
template <class T>
T overlap_given(OverlapKind kind, T shared, const Bounds<T>& first, const Bounds<T>& second) {
  const auto a = std::bit_cast<simd::BoxLanes<T>>(first);
  const auto b = std::bit_cast<simd::BoxLanes<T>>(second);
  return kind == OverlapKind::ios ? simd::share_of_smaller(a, b, shared)
                                  : simd::share(shared, simd::union_area(a, b, shared));
}

// Returns the IoU or IoS of two upright boxes.
template <class T>
T overlap_of_boxes(OverlapKind kind, const Bounds<T>& a, const Bounds<T>& b) {
  using Box = simd::BoxLanes<T>;
  return overlap_given(kind, simd::intersection(std::bit_cast<Box>(a), std::bit_cast<Box>(b)), a,
                       b);
}

}  // namespace boxscore::boxes

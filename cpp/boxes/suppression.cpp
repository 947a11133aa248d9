#include "boxes/suppression.hpp"

#include <algorithm>
#include <cmath>
#include <compare>
#include <queue>

#include "base/parallel.hpp"
#include "boxes/box_tree.hpp"
#include "boxes/rotated.hpp"
#include "boxes/spatial_sort.hpp"
#include "simd/box_overlap.hpp"

namespace boxscore::boxes {
namespace {

constexpr size_t kKeptPerInterruptCheck = 64;

template <class T>
struct UprightBoxes {
  using Real = T;
  static constexpr bool kEqualsBounds = true;  // So the tree's test of the IoU is exact.

  // A box with a negative side intersects nothing, but the tree needs an area of at least zero.
  Bounds<T> bounds(size_t index) const {
    const T* box = boxes + 4 * index;
    return {box[0], box[1], box[2], box[3], std::abs((box[2] - box[0]) * (box[3] - box[1]))};
  }

  T iou(size_t first, size_t second) const {
    const auto a = std::bit_cast<simd::BoxLanes<T>>(bounds(first));
    const auto b = std::bit_cast<simd::BoxLanes<T>>(bounds(second));
    return simd::box_overlap(a, b, /*is_crowd=*/false);
  }

  const T* boxes;
};

struct Quads {
  using Real = double;
  static constexpr bool kEqualsBounds = false;

  Bounds<double> bounds(size_t index) const { return bounds_of(quads[index]); }
  double iou(size_t first, size_t second) const { return boxes::iou(quads[first], quads[second]); }

  std::span<const Quad> quads;
};

// Returns the value that an IoU of type T must exceed to suppress a box. As in torchvision, the
// result is that of comparing a float32 IoU with the float64 threshold. An inclusive threshold is
// first rounded to T, so that an IoU of 3/10 reaches 0.3.
template <class T>
T limit_of(NmsThreshold threshold) {
  const auto rounded = static_cast<T>(threshold.iou);
  const bool equality_suppresses = threshold.inclusive || rounded > threshold.iou;
  return equality_suppresses ? std::nextafter(rounded, T{-1}) : rounded;
}

// The boxes of one class that are neither kept nor suppressed yet. A box is identified by its rank,
// which is its index in the order of descending score.
template <class Shapes>
class RemainingBoxes {
 public:
  using T = typename Shapes::Real;

  explicit RemainingBoxes(const Shapes& shapes) : shapes_(shapes) {}

  void assign(std::span<const Keyed> ranked) {
    ranked_ = ranked;
    searches_ = 0;
    rank_at_.clear();
    tree_.assign(ranked.size(), [&](size_t rank) { return bounds(rank); });
  }

  bool is_empty() const { return tree_.is_empty(); }

  bool contains(size_t rank) const {
    return position_of(rank) != kRemoved && tree_.contains(position_of(rank));
  }

  // Removes a box, and each whose IoU with it exceeds `limit`.
  void keep(size_t rank, T limit) {
    if constexpr (Shapes::kEqualsBounds) {
      for (const NodeEntries& leaf : pop(rank, limit)) tree_.remove(leaf);
    } else {
      keep(rank, limit, [](size_t /*other*/, T /*iou*/) { return true; });
    }
  }

  // Removes a box, and calls `should_drop(rank, iou)` for each whose IoU with it exceeds `limit`.
  template <class ShouldDrop>
  void keep(size_t rank, T limit, const ShouldDrop& should_drop) {
    tree_.for_each_position(pop(rank, limit), [&](size_t position) {
      const size_t other = rank_at(position);
      const T iou = shapes_.iou(ranked_[rank].index, ranked_[other].index);
      if (iou > limit && should_drop(other, iou)) tree_.remove(position);
    });
  }

 private:
  // Sorting the tree spatially costs about as much as this many searches of an unsorted one.
  // Delaying it saves the sort in an image with few objects, and at worst doubles its cost in one
  // with many.
  static constexpr size_t kSearchesBeforeSorting = 64, kFewBoxes = 256;
  static constexpr uint32_t kRemoved = UINT32_MAX;

  Bounds<T> bounds(size_t rank) const { return shapes_.bounds(ranked_[rank].index); }
  size_t position_of(size_t rank) const { return rank_at_.empty() ? rank : position_of_[rank]; }
  size_t rank_at(size_t position) const {
    return rank_at_.empty() ? position : rank_at_[position].index;
  }

  // Removes a box and returns the boxes whose IoU with it can exceed `limit`.
  std::span<const NodeEntries> pop(size_t rank, T limit) {
    if (++searches_ == kSearchesBeforeSorting && ranked_.size() > kFewBoxes) sort_tree();
    if (searches_ % kKeptPerInterruptCheck == 0) check_interrupt();
    tree_.remove(position_of(rank));
    if (limit >= 1) return {};
    if constexpr (!Shapes::kEqualsBounds) limit *= simd::kBoundSlack;
    return tree_.neighbors(tree_.bounds(position_of(rank)), limit, scratch_);
  }

  // Rebuilds the tree from the remaining boxes, in spatial order.
  void sort_tree() {
    rank_at_.resize(ranked_.size());
    size_t count = 0;
    for (uint32_t rank = 0; rank < ranked_.size(); ++rank) {
      rank_at_[count].index = rank;
      count += tree_.contains(rank) ? 1 : 0;
    }
    rank_at_.resize(count);
    sort_spatially(rank_at_, [&](size_t rank) { return tree_.bounds(rank); });
    position_of_.assign(ranked_.size(), kRemoved);
    for (uint32_t at = 0; at < count; ++at) position_of_[rank_at_[at].index] = at;
    BoxTree<T> sorted;
    sorted.assign(count, [&](size_t position) { return tree_.bounds(rank_at_[position].index); });
    tree_ = std::move(sorted);
  }

  Shapes shapes_;
  std::span<const Keyed> ranked_;
  BoxTree<T> tree_;
  size_t searches_ = 0;
  // These map between ranks and positions in the tree. Until it is sorted, the two are equal.
  Buffer<Keyed> rank_at_;
  Buffer<uint32_t> position_of_;
  Buffer<NodeEntries> scratch_;
};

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

// A box in soft_nms's queue. Entries compare by score, and then by input order.
struct QueueEntry {
  uint64_t key;
  uint32_t index, rank;

  auto operator<=>(const QueueEntry&) const = default;
};

template <class Shapes>
Buffer<Keyed> suppress(const Shapes& shapes, NmsInputs& inputs, NmsThreshold threshold) {
  const auto limit = limit_of<typename Shapes::Real>(threshold);
  // Every IoU exceeds a negative limit, even an IoU of 0, which the tree would not report.
  const size_t max_kept = std::min(inputs.max_output, limit < 0 ? 1 : SIZE_MAX);
  RemainingBoxes<Shapes> remaining(shapes);
  return select_by_class(inputs, [&](std::span<const Keyed> ranked, Buffer<Keyed>& kept) {
    remaining.assign(ranked);
    for (size_t rank = 0, count = 0; count < max_kept && !remaining.is_empty(); ++count) {
      while (!remaining.contains(rank)) ++rank;
      kept.push_back(ranked[rank]);
      remaining.keep(rank, limit);
    }
  });
}

}  // namespace

template <class T>
Buffer<Keyed> nms(const T* boxes_xyxy, NmsInputs inputs, NmsThreshold threshold) {
  return suppress(UprightBoxes<T>{boxes_xyxy}, inputs, threshold);
}

Buffer<Keyed> rotated_nms(std::span<const Quad> quads, NmsInputs inputs, NmsThreshold threshold) {
  return suppress(Quads{quads}, inputs, threshold);
}

// The queue is not updated when a score is lowered. Instead, an entry that reaches the top with an
// outdated score is pushed again with its current one. That is correct because scores only fall.
template <class T>
Buffer<Keyed> soft_nms(const T* boxes_xyxy, NmsInputs inputs, ScoreDecay decay) {
  const T limit = decay.is_gaussian ? 0 : limit_of<T>({decay.iou_threshold, false});
  RemainingBoxes<UprightBoxes<T>> remaining({boxes_xyxy});
  return select_by_class(inputs, [&](std::span<const Keyed> ranked, Buffer<Keyed>& kept) {
    remaining.assign(ranked);
    Buffer<double> scores(ranked.size());
    std::vector<QueueEntry> entries(ranked.size());
    for (uint32_t rank = 0; rank < ranked.size(); ++rank) {
      scores[rank] = score_of_key(ranked[rank].key);
      entries[rank] = {ranked[rank].key, ranked[rank].index, rank};
    }
    std::priority_queue queue(std::greater<>{}, std::move(entries));

    for (size_t count = 0; !queue.empty() && count < inputs.max_output;) {
      const auto [key, index, rank] = queue.top();
      queue.pop();
      if (!remaining.contains(rank)) continue;
      if (key != key_of_score(scores[rank])) {
        queue.push({key_of_score(scores[rank]), index, rank});
        continue;
      }
      kept.push_back({key, index});
      ++count;
      remaining.keep(rank, limit, [&](size_t other, double overlap) {
        scores[other] *=
            decay.is_gaussian ? std::exp(-overlap * overlap / decay.sigma) : 1 - overlap;
        return scores[other] < inputs.min_score;
      });
    }
  });
}

template Buffer<Keyed> nms(const float*, NmsInputs, NmsThreshold);
template Buffer<Keyed> nms(const double*, NmsInputs, NmsThreshold);
template Buffer<Keyed> soft_nms(const float*, NmsInputs, ScoreDecay);
template Buffer<Keyed> soft_nms(const double*, NmsInputs, ScoreDecay);

}  // namespace boxscore::boxes

#include "boxes/suppression.hpp"

#include <algorithm>
#include <cmath>
#include <compare>
#include <queue>

#include "base/parallel.hpp"
#include "boxes/box_tree.hpp"
#include "boxes/rotated.hpp"
#include "boxes/spatial_sort.hpp"

namespace boxscore::boxes {
namespace {

constexpr size_t kKeptPerInterruptCheck = 64;

template <class T>
struct UprightBoxes {
  using Real = T;
  static constexpr bool kEqualsBounds = true;  // So the tree's test of the IoU is exact.

  Bounds<T> bounds(size_t index) const { return bounds_of_box(boxes + 4 * index); }

  const T* boxes;
};

struct OtherShapes {
  using Real = double;
  static constexpr bool kEqualsBounds = false;

  Bounds<double> bounds(size_t index) const { return regions->bounds[index]; }

  const Regions* regions;
};

// The boxes of one class that are neither kept nor suppressed yet. A box is identified by its rank,
// which is its index in the order of descending score.
template <class Shapes>
class RemainingBoxes {
 public:
  using T = typename Shapes::Real;

  RemainingBoxes(const Shapes& shapes, OverlapKind kind) : shapes_(shapes), kind_(kind) {}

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

  // Removes a box, and each whose overlap with it exceeds `limit`.
  void keep(size_t rank, T limit) {
    if (Shapes::kEqualsBounds && kind_ == OverlapKind::iou) {
      for (const NodeEntries& leaf : pop(rank, limit)) tree_.remove(leaf);
    } else {
      keep(rank, limit, [](size_t /*other*/, T /*overlap*/) { return true; });
    }
  }

  // Removes a box, and calls `should_drop(rank, overlap)` for each that it overlaps beyond `limit`.
  template <class ShouldDrop>
  void keep(size_t rank, T limit, const ShouldDrop& should_drop) {
    tree_.for_each_position(pop(rank, limit), [&](size_t position) {
      const T overlap = overlap_at(position_of(rank), position);
      if (overlap > limit && should_drop(rank_at(position), overlap)) tree_.remove(position);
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

  // Returns the overlap of the shapes at two positions.
  T overlap_at(size_t first, size_t second) const {
    const Bounds<T> a = tree_.bounds(first), b = tree_.bounds(second);
    if constexpr (Shapes::kEqualsBounds) {
      return overlap_of_boxes(kind_, a, b);
    } else {
      const auto index_at = [&](size_t position) { return ranked_[rank_at(position)].index; };
      return overlap_given(kind_, shapes_.regions->shared_area(index_at(first), index_at(second)),
                           a, b);
    }
  }

  // Removes a box and returns the boxes whose overlap with it can exceed `limit`.
  std::span<const NodeEntries> pop(size_t rank, T limit) {
    if (++searches_ == kSearchesBeforeSorting && ranked_.size() > kFewBoxes) sort_tree();
    if (searches_ % kKeptPerInterruptCheck == 0) check_interrupt();
    if (const size_t later = rank + kPrefetchDistance;
        !rank_at_.empty() && later < ranked_.size() && contains(later)) {
      tree_.prefetch(position_of(later));
    }
    tree_.remove(position_of(rank));
    if (limit >= 1) return {};
    if constexpr (!Shapes::kEqualsBounds) limit *= simd::kBoundSlack;
    // A small shape inside a large one has an IoS of 1, however low their IoU is.
    if (kind_ == OverlapKind::ios) limit = 0;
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
  OverlapKind kind_;
  std::span<const Keyed> ranked_;
  BoxTree<T> tree_;
  size_t searches_ = 0;
  // These map between ranks and positions in the tree. Until it is sorted, the two are equal.
  Buffer<Keyed> rank_at_;
  Buffer<uint32_t> position_of_;
  Buffer<NodeEntries> scratch_;
};

// A box in soft_nms's queue. Entries compare by score, and then by input order.
struct QueueEntry {
  uint64_t key;
  uint32_t index, rank;

  auto operator<=>(const QueueEntry&) const = default;
};

template <class Shapes>
Buffer<Keyed> suppress(const Shapes& shapes, NmsInputs& inputs, NmsThreshold threshold,
                       std::span<uint32_t> suppressed_by = {}) {
  const auto limit = limit_of<typename Shapes::Real>(threshold);
  // Every overlap exceeds a negative limit, even one of 0, which the tree would not report.
  const size_t max_kept = std::min(inputs.max_output, limit < 0 ? 1 : SIZE_MAX);
  RemainingBoxes<Shapes> remaining(shapes, threshold.kind);
  return select_by_class(inputs, [&](std::span<const Keyed> ranked, Buffer<Keyed>& kept) {
    if (limit < 0 && !suppressed_by.empty()) {
      for (const Keyed& box : ranked) suppressed_by[box.index] = ranked.front().index;
    }
    remaining.assign(ranked);
    for (size_t rank = 0, count = 0; count < max_kept && !remaining.is_empty(); ++count) {
      while (!remaining.contains(rank)) ++rank;
      kept.push_back(ranked[rank]);
      if (suppressed_by.empty()) {
        remaining.keep(rank, limit);
      } else {
        remaining.keep(rank, limit, [&](size_t other, double /*overlap*/) {
          suppressed_by[ranked[other].index] = ranked[rank].index;
          return true;
        });
      }
    }
  });
}

// A box stays among the remaining ones until it is suppressed at every threshold.
template <class Shapes>
Buffer<uint32_t> suppress_at_each(const Shapes& shapes, NmsInputs& inputs, OverlapKind kind,
                                  std::span<const double> thresholds) {
  const double lowest = *std::min_element(thresholds.begin(), thresholds.end());
  Buffer<uint32_t> kept_at(inputs.candidates.size(), UINT32_MAX >> (32 - thresholds.size()));
  RemainingBoxes<Shapes> remaining(shapes, kind);
  select_by_class(inputs, [&](std::span<const Keyed> ranked, Buffer<Keyed>& /*kept*/) {
    if (ranked.size() < 2) return;
    remaining.assign(ranked);
    for (size_t rank = 0; rank + 1 < ranked.size(); ++rank) {
      const uint32_t suppresses_at = kept_at[ranked[rank].index];
      if (suppresses_at == 0) continue;
      remaining.keep(rank, lowest, [&](size_t other, double overlap) {
        uint32_t exceeded = 0;
        for (size_t t = 0; t < thresholds.size(); ++t) {
          exceeded |= uint32_t{overlap > thresholds[t]} << t;
        }
        uint32_t& other_kept_at = kept_at[ranked[other].index];
        other_kept_at &= ~(suppresses_at & exceeded);
        return other_kept_at == 0;
      });
    }
  });
  return kept_at;
}

Regions regions_of_quads(std::span<const Quad> quads) {
  Regions regions;
  regions.bounds.reserve(quads.size());
  for (const Quad& quad : quads) regions.bounds.push_back(bounds_of(quad));
  regions.shared_area = [=](size_t a, size_t b) { return intersection_area(quads[a], quads[b]); };
  return regions;
}

}  // namespace

template <class T>
Buffer<Keyed> nms(const T* boxes_xyxy, NmsInputs inputs, NmsThreshold threshold,
                  std::span<uint32_t> suppressed_by) {
  return suppress(UprightBoxes<T>{boxes_xyxy}, inputs, threshold, suppressed_by);
}

Buffer<Keyed> region_nms(const Regions& regions, NmsInputs inputs, NmsThreshold threshold) {
  return suppress(OtherShapes{&regions}, inputs, threshold);
}

Buffer<Keyed> rotated_nms(std::span<const Quad> quads, NmsInputs inputs, NmsThreshold threshold) {
  return region_nms(regions_of_quads(quads), std::move(inputs), threshold);
}

Buffer<uint32_t> nms_at_thresholds(const double* boxes_xyxy, NmsInputs inputs, OverlapKind kind,
                                   std::span<const double> thresholds) {
  return suppress_at_each(UprightBoxes<double>{boxes_xyxy}, inputs, kind, thresholds);
}

Buffer<uint32_t> nms_at_thresholds(std::span<const Quad> quads, NmsInputs inputs, OverlapKind kind,
                                   std::span<const double> thresholds) {
  const Regions regions = regions_of_quads(quads);
  return suppress_at_each(OtherShapes{&regions}, inputs, kind, thresholds);
}

// The queue is not updated when a score is lowered. Instead, an entry that reaches the top with an
// outdated score is pushed again with its current one. That is correct because scores only fall.
template <class T>
Buffer<Keyed> soft_nms(const T* boxes_xyxy, NmsInputs inputs, ScoreDecay decay) {
  const T limit = decay.is_gaussian ? 0 : limit_of<T>({decay.kind, decay.threshold, false});
  RemainingBoxes<UprightBoxes<T>> remaining({boxes_xyxy}, decay.kind);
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

template Buffer<Keyed> nms(const float*, NmsInputs, NmsThreshold, std::span<uint32_t>);
template Buffer<Keyed> nms(const double*, NmsInputs, NmsThreshold, std::span<uint32_t>);
template Buffer<Keyed> soft_nms(const float*, NmsInputs, ScoreDecay);
template Buffer<Keyed> soft_nms(const double*, NmsInputs, ScoreDecay);

}  // namespace boxscore::boxes

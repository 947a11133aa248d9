#include "boxes/suppression.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>

#include "base/parallel.hpp"
#include "boxes/box_tree.hpp"
#include "boxes/rotated.hpp"
#include "boxes/spatial_sort.hpp"
#include "simd/box_overlap.hpp"

namespace boxscore::geometry {
namespace {

constexpr size_t kKeptPerInterruptCheck = 64;

template <class T>
struct UprightBoxes {
  using Real = T;
  static constexpr bool kFillBounds = true;

  // With one size negative a box meets nothing, and its area must not be negative.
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
  static constexpr bool kFillBounds = false;

  Bounds<double> bounds(size_t index) const { return bounds_of(quads[index]); }
  double iou(size_t first, size_t second) const {
    return geometry::iou(quads[first], quads[second]);
  }

  std::span<const Quad> quads;
};

// The value that an IoU of type T must exceed. As in torchvision, a float32 IoU is held against the
// unrounded threshold. An inclusive threshold is rounded, so that an IoU exactly on it meets it.
template <class T>
T limit_of(Threshold threshold) {
  const auto rounded = static_cast<T>(threshold.iou);
  return threshold.inclusive || rounded > threshold.iou ? std::nextafter(rounded, T{-1}) : rounded;
}

// The boxes of one class that are neither kept nor suppressed yet, known by their rank in score.
template <class Shapes>
class Field {
 public:
  using T = typename Shapes::Real;

  explicit Field(const Shapes& shapes) : shapes_(shapes) {}

  void assign(std::span<const Keyed> ranked) {
    ranked_ = ranked;
    searches_ = 0;
    rank_at_.clear();
    tree_.assign(ranked.size(), [&](size_t rank) { return bounds(rank); });
  }

  bool is_empty() const { return tree_.is_empty(); }

  bool holds(size_t rank) const {
    return position_of(rank) != kGone && tree_.holds(position_of(rank));
  }

  // Removes a box, and each whose IoU with it exceeds `limit`.
  void take(size_t rank, T limit) {
    if constexpr (Shapes::kFillBounds) {
      for (const Lanes& leaf : pop(rank, limit)) tree_.remove(leaf);
    } else {
      take(rank, limit, [](size_t /*other*/, T /*iou*/) { return true; });
    }
  }

  // The same, but spares those for which `loses(their rank, IoU)` is false.
  template <class Loses>
  void take(size_t rank, T limit, const Loses& loses) {
    tree_.for_each_position(pop(rank, limit), [&](size_t position) {
      const size_t other = rank_at(position);
      const T iou = shapes_.iou(ranked_[rank].index, ranked_[other].index);
      if (iou > limit && loses(other, iou)) tree_.remove(position);
    });
  }

 private:
  // Sorting by place costs about as much as this many searches of an unsorted tree. Putting it off
  // saves it in a scene of few objects, and at worst doubles the cost in one of many.
  static constexpr size_t kSearchesBeforeSorting = 64, kFewBoxes = 256;
  static constexpr uint32_t kGone = UINT32_MAX;

  Bounds<T> bounds(size_t rank) const { return shapes_.bounds(ranked_[rank].index); }
  size_t position_of(size_t rank) const { return rank_at_.empty() ? rank : position_of_[rank]; }
  size_t rank_at(size_t position) const {
    return rank_at_.empty() ? position : rank_at_[position].index;
  }

  // Removes a box and returns its neighbours.
  std::span<const Lanes> pop(size_t rank, T limit) {
    if (++searches_ == kSearchesBeforeSorting && ranked_.size() > kFewBoxes) sort_survivors();
    if (searches_ % kKeptPerInterruptCheck == 0) check_interrupt();
    tree_.remove(position_of(rank));
    if (limit >= 1) return {};
    if constexpr (!Shapes::kFillBounds) limit *= simd::kBoundSlack;
    return tree_.neighbours(tree_.bounds(position_of(rank)), limit, scratch_);
  }

  void sort_survivors() {
    rank_at_.resize(ranked_.size());
    size_t count = 0;
    for (uint32_t rank = 0; rank < ranked_.size(); ++rank) {
      rank_at_[count].index = rank;
      count += tree_.holds(rank) ? 1 : 0;
    }
    rank_at_.resize(count);
    sort_spatially(rank_at_, [&](size_t rank) { return tree_.bounds(rank); });
    position_of_.assign(ranked_.size(), kGone);
    for (uint32_t at = 0; at < count; ++at) position_of_[rank_at_[at].index] = at;
    BoxTree<T> sorted;
    sorted.assign(count, [&](size_t position) { return tree_.bounds(rank_at_[position].index); });
    tree_ = std::move(sorted);
  }

  Shapes shapes_;
  std::span<const Keyed> ranked_;
  BoxTree<T> tree_;
  size_t searches_ = 0;
  Buffer<Keyed> rank_at_;  // Empty until the tree is sorted by place: a position is then a rank.
  Buffer<uint32_t> position_of_;
  Buffer<Lanes> scratch_;
};

// Calls `select(ranked, kept)` with each class's entrants by falling score, and merges what it
// appends to `kept`.
template <class Select>
Buffer<Keyed> select_by_class(Contest& contest, const Select& select) {
  Buffer<Keyed> kept;
  kept.reserve(contest.entrants.size());
  if (contest.classes == nullptr) {
    sort_by_key(contest.entrants);
    select(contest.entrants, kept);
    return kept;
  }

  // The positions in `items`, by `key_of(item)`.
  const auto order_by = [](const Buffer<Keyed>& items, const auto& key_of) {
    Buffer<Keyed> order(items.size());
    for (uint32_t at = 0; at < items.size(); ++at) order[at] = {key_of(items[at]), at};
    sort_by_key(order);
    return order;
  };
  Buffer<Keyed> by_class = order_by(contest.entrants, [&](const Keyed& entrant) {
    return static_cast<uint64_t>(contest.classes[entrant.index]);
  });
  for_each_run(by_class, [&](std::span<Keyed> group) {
    for (Keyed& item : group) item = contest.entrants[item.index];
    sort_by_key(group);
    select(group, kept);
  });

  Buffer<Keyed> merged = order_by(kept, [](const Keyed& item) { return uint64_t{item.index}; });
  for (Keyed& item : merged) item = kept[item.index];
  sort_by_key(merged);
  merged.resize(std::min(merged.size(), contest.max_output));
  return merged;
}

template <class Shapes>
Buffer<Keyed> suppress(const Shapes& shapes, Contest& contest, Threshold threshold) {
  const auto limit = limit_of<typename Shapes::Real>(threshold);
  // Every IoU exceeds a negative limit, even that of boxes which no search would bring together.
  const size_t most = std::min(contest.max_output, limit < 0 ? 1 : SIZE_MAX);
  Field<Shapes> field(shapes);
  return select_by_class(contest, [&](std::span<const Keyed> ranked, Buffer<Keyed>& kept) {
    field.assign(ranked);
    for (size_t rank = 0, count = 0; count < most && !field.is_empty(); ++count) {
      while (!field.holds(rank)) ++rank;
      kept.push_back(ranked[rank]);
      field.take(rank, limit);
    }
  });
}

}  // namespace

template <class T>
Buffer<Keyed> nms(const T* boxes_xyxy, Contest contest, Threshold threshold) {
  return suppress(UprightBoxes<T>{boxes_xyxy}, contest, threshold);
}

Buffer<Keyed> rotated_nms(std::span<const Quad> quads, Contest contest, Threshold threshold) {
  return suppress(Quads{quads}, contest, threshold);
}

// Scores only fall, so the queue is not told when one does: an entry that surfaces with an outdated
// score goes back in with its current one.
template <class T>
Buffer<Keyed> soft_nms(const T* boxes_xyxy, Contest contest, Decay decay) {
  using Entry = std::tuple<uint64_t, uint32_t, uint32_t>;  // The score's key, the index, the rank.
  const T limit = decay.is_gaussian ? 0 : limit_of<T>({decay.iou_threshold, false});
  Field<UprightBoxes<T>> field({boxes_xyxy});
  return select_by_class(contest, [&](std::span<const Keyed> ranked, Buffer<Keyed>& kept) {
    field.assign(ranked);
    Buffer<double> scores(ranked.size());
    std::vector<Entry> entries(ranked.size());
    for (uint32_t rank = 0; rank < ranked.size(); ++rank) {
      scores[rank] = score_of_key(ranked[rank].key);
      entries[rank] = {ranked[rank].key, ranked[rank].index, rank};
    }
    std::priority_queue queue(std::greater<>{}, std::move(entries));

    for (size_t count = 0; !queue.empty() && count < contest.max_output;) {
      const auto [key, index, rank] = queue.top();
      queue.pop();
      if (!field.holds(rank)) continue;
      if (key != key_of_score(scores[rank])) {
        queue.emplace(key_of_score(scores[rank]), index, rank);
        continue;
      }
      kept.push_back({key, index});
      ++count;
      field.take(rank, limit, [&](size_t other, double overlap) {
        scores[other] *=
            decay.is_gaussian ? std::exp(-overlap * overlap / decay.sigma) : 1 - overlap;
        return scores[other] < contest.least_score;
      });
    }
  });
}

template Buffer<Keyed> nms(const float*, Contest, Threshold);
template Buffer<Keyed> nms(const double*, Contest, Threshold);
template Buffer<Keyed> soft_nms(const float*, Contest, Decay);
template Buffer<Keyed> soft_nms(const double*, Contest, Decay);

}  // namespace boxscore::geometry

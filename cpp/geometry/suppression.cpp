#include "geometry/suppression.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>

#include "geometry/box_tree.hpp"
#include "geometry/rotated.hpp"
#include "geometry/spatial_sort.hpp"
#include "parallel.hpp"

namespace boxscore::geometry {
namespace {

constexpr size_t kKeptPerInterruptCheck = 64;

// A kind of shape supplies bounds, and says whether a neighbour of those bounds is a true overlap.
template <class T>
struct UprightBoxes {
  using Real = T;
  static constexpr T kSlack = 1;

  Bounds<T> bounds(size_t index) const {
    const T* box = boxes + 4 * index;
    // With one size negative a box meets nothing, and its area must not be negative.
    return {box[0], box[1], box[2], box[3], std::abs((box[2] - box[0]) * (box[3] - box[1]))};
  }
  bool confirms(size_t /*a*/, size_t /*b*/, T /*limit*/) const { return true; }

  const T* boxes;
};

struct Quads {
  using Real = double;
  static constexpr double kSlack = simd::kBoundSlack;

  Bounds<double> bounds(size_t index) const { return bounds_of(quads[index]); }
  bool confirms(size_t a, size_t b, double limit) const { return iou(quads[a], quads[b]) > limit; }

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

  bool holds(size_t rank) const {
    return position_of(rank) != kGone && tree_.holds(position_of(rank));
  }

  // Removes a box, and then each that overlaps it by more than `limit` for which `loses(rank,
  // overlap)` is true.
  template <class Loses>
  void take(size_t rank, T limit, const Loses& loses) {
    if (++searches_ == kSearchesBeforeSorting && ranked_.size() > kFewBoxes) sort_survivors();
    if (searches_ % kKeptPerInterruptCheck == 0) check_interrupt();
    tree_.remove(position_of(rank));
    if (limit >= 1) return;
    tree_.for_each_neighbour(tree_.bounds(position_of(rank)), limit * Shapes::kSlack, scratch_,
                             [&](size_t position, T overlap) {
                               if (loses(rank_at(position), overlap)) tree_.remove(position);
                             });
  }

 private:
  // Sorting by place costs about as much as this many searches of an unsorted tree. Putting it off
  // saves it in a scene of few objects, and at worst doubles the cost in one of many.
  static constexpr size_t kSearchesBeforeSorting = 48, kFewBoxes = 256;
  static constexpr uint32_t kGone = UINT32_MAX;

  Bounds<T> bounds(size_t rank) const { return shapes_.bounds(ranked_[rank].index); }
  size_t position_of(size_t rank) const { return rank_at_.empty() ? rank : position_of_[rank]; }
  size_t rank_at(size_t position) const {
    return rank_at_.empty() ? position : rank_at_[position].index;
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
  Buffer<Neighbour<T>> scratch_;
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

  // `order` lists positions in `items` by `key_of(item)`.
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
    for (size_t rank = 0, count = 0; rank < ranked.size() && count < most; ++rank) {
      if (!field.holds(rank)) continue;
      kept.push_back(ranked[rank]);
      if (++count == most) break;
      field.take(rank, limit, [&](size_t other, auto /*overlap*/) {
        return shapes.confirms(ranked[rank].index, ranked[other].index, limit);
      });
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

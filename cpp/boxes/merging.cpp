#include "boxes/merging.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "boxes/box_tree.hpp"
#include "boxes/spatial_sort.hpp"
#include "boxes/suppression.hpp"

namespace boxscore::boxes {
namespace {

constexpr size_t kBoxesPerInterruptCheck = 256;

// Numbers the groups in the order of `leaders`, and gives each its leader's row of `boxes_xyxy`.
// `leader_of` is read only for the other boxes.
template <class T>
BoxGroups<T> number_groups(std::span<const Keyed> leaders, std::span<uint32_t> leader_of,
                           const T* boxes_xyxy) {
  BoxGroups<T> groups{Buffer<T>(4 * leaders.size()), Buffer<int64_t>(leaders.size()),
                      Buffer<int64_t>(leader_of.size())};
  for (uint32_t group = 0; group < leaders.size(); ++group) {
    const uint32_t leader = leaders[group].index;
    std::copy_n(boxes_xyxy + 4 * size_t{leader}, 4, &groups.boxes_xyxy[4 * size_t{group}]);
    groups.leaders[group] = leader;
    groups.group_of[leader] = group;
    leader_of[leader] = leader;
  }
  for (size_t index = 0; index < leader_of.size(); ++index) {
    groups.group_of[index] = groups.group_of[leader_of[index]];
  }
  return groups;
}

// The fused boxes of one class. Every input box has a position in the tree, in spatial order, and a
// fused box takes that of its leader, from which it does not move far.
class FusedBoxes {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  // Starts again with no fused box. `ranked` are the class's boxes by descending score.
  void assign(std::span<const Keyed> ranked, const double* boxes_xyxy) {
    const auto bounds = [&](size_t rank) {
      return bounds_of_box(boxes_xyxy + 4 * size_t{ranked[rank].index});
    };
    rank_at_.resize(ranked.size());
    for (uint32_t rank = 0; rank < ranked.size(); ++rank) rank_at_[rank].index = rank;
    sort_spatially(rank_at_, bounds);
    position_of_.resize(ranked.size());
    for (uint32_t at = 0; at < ranked.size(); ++at) position_of_[rank_at_[at].index] = at;
    tree_.assign(ranked.size(), [&](size_t position) { return bounds(rank_at_[position].index); });
    tree_.remove_all();
  }

  void prefetch(size_t rank) const { tree_.prefetch(position_of_[rank]); }

  // Adds or moves the fused box whose leader has this rank.
  void put(size_t rank, const double* xyxy) { tree_.put(position_of_[rank], bounds_of_box(xyxy)); }

  // Returns the leader's rank for the fused box with the highest IoU above the threshold, or kNone.
  // Of equal IoUs, the better leader wins.
  uint32_t best_match(const double* xyxy, double iou_threshold) {
    const Bounds<double> box = bounds_of_box(xyxy);
    uint32_t best_rank = kNone;
    double best_iou = 0;
    tree_.for_each_position(tree_.neighbors(box, iou_threshold, scratch_), [&](size_t position) {
      const uint32_t rank = rank_at_[position].index;
      const double iou = overlap_of_boxes(OverlapKind::iou, box, tree_.bounds(position));
      if (iou > best_iou || (iou == best_iou && rank < best_rank)) {
        best_iou = iou;
        best_rank = rank;
      }
    });
    return best_rank;
  }

 private:
  BoxTree<double> tree_;
  Buffer<Keyed> rank_at_;
  Buffer<uint32_t> position_of_;
  Buffer<NodeEntries> scratch_;
};

}  // namespace

template <class T>
BoxGroups<T> merge_boxes(const T* boxes_xyxy, NmsInputs inputs, NmsThreshold threshold) {
  Buffer<Keyed> ranked = inputs.candidates;
  sort_by_key(ranked);
  Buffer<uint32_t> leader_of(ranked.size());
  const Buffer<Keyed> leaders = nms(boxes_xyxy, std::move(inputs), threshold, leader_of);
  BoxGroups<T> groups = number_groups(leaders, leader_of, boxes_xyxy);

  const T limit = limit_of<T>(threshold);
  for (const Keyed& member : ranked) {
    T* merged = &groups.boxes_xyxy[4 * groups.group_of[member.index]];
    const T* box = boxes_xyxy + 4 * size_t{member.index};
    // As in SAHI, the test is repeated, now against the box that has grown.
    if (overlap_of_boxes(threshold.kind, bounds_of_box(merged), bounds_of_box(box)) > limit) {
      for (const size_t low : {0, 1}) merged[low] = std::min(merged[low], box[low]);
      for (const size_t high : {2, 3}) merged[high] = std::max(merged[high], box[high]);
    }
  }
  return groups;
}

BoxGroups<double> fuse_boxes(const double* boxes_xyxy, NmsInputs inputs, double iou_threshold) {
  const size_t count = inputs.candidates.size();
  Buffer<uint32_t> leader_of(count);
  // A group's mean and total score lie at the index of its leader.
  Buffer<double> means(boxes_xyxy, boxes_xyxy + 4 * count), totals(count, 0.0);
  FusedBoxes fused;
  const auto fuse_class = [&](std::span<const Keyed> ranked, Buffer<Keyed>& leaders) {
    fused.assign(ranked, boxes_xyxy);
    for (uint32_t rank = 0; rank < ranked.size(); ++rank) {
      if ((rank + 1) % kBoxesPerInterruptCheck == 0) check_interrupt();
      if (const size_t later = rank + kPrefetchDistance; later < ranked.size()) {
        fused.prefetch(later);
        __builtin_prefetch(boxes_xyxy + 4 * size_t{ranked[later].index});
        __builtin_prefetch(&means[4 * size_t{ranked[later].index}]);
        __builtin_prefetch(&totals[ranked[later].index]);
      }
      const double* box = boxes_xyxy + 4 * size_t{ranked[rank].index};
      uint32_t leader_rank = fused.best_match(box, iou_threshold);
      if (leader_rank == FusedBoxes::kNone) {
        leader_rank = rank;
        leaders.push_back(ranked[rank]);
      }
      const uint32_t leader = ranked[leader_rank].index;
      leader_of[ranked[rank].index] = leader;

      const double score = score_of_key(ranked[rank].key);
      totals[leader] += score;
      const double share = simd::share(score, totals[leader]);
      double* mean = &means[4 * size_t{leader}];
      for (size_t side = 0; side < 4; ++side) mean[side] += share * (box[side] - mean[side]);
      fused.put(leader_rank, mean);
    }
  };
  const Buffer<Keyed> leaders = select_by_class(inputs, fuse_class);
  return number_groups(leaders, leader_of, means.data());
}

template BoxGroups<float> merge_boxes(const float*, NmsInputs, NmsThreshold);
template BoxGroups<double> merge_boxes(const double*, NmsInputs, NmsThreshold);

}  // namespace boxscore::boxes

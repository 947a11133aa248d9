// Greedy matching of one group, for every IoU threshold and area range at once.
//
// A criterion is one area range with one threshold; COCO has forty. A set of criteria is a bit
// mask of one or more 64-bit words, so "match under every criterion where both are still free" is
// a few ANDs, and a group is matched once in place of forty times.
#pragma once

#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "detection/candidate_search.hpp"
#include "detection/inputs.hpp"

namespace boxscore::detection {

// How criteria are numbered.
struct Criteria {
  size_t count() const { return ranges * thresholds; }
  size_t words() const { return (count() + 63) / 64; }
  size_t index(size_t range, size_t threshold) const { return range * thresholds + threshold; }

  size_t ranges, thresholds;
};

enum class Rule : uint8_t {
  coco,      // By score, each detection takes its best free object, preferring those not ignored.
  voc,       // By score, each detection looks only at its best object, and fails if that is taken.
  best_iou,  // Pairs are made in order of overlap, whatever the scores.
  // As coco, but of objects with equal overlaps the first is taken, and not the last.
  ultralytics,
  // As voc, but of objects with equal overlaps the last is the best, and not the first.
  ultralytics_legacy,
  // As voc among the single objects. A detection that fails there looks at its best reusable one.
  open_images,
};

struct Rules {
  Criteria criteria() const { return {area_ranges.size(), thresholds.size()}; }

  Rule rule = Rule::coco;
  std::vector<double> thresholds;  // In any order.
  std::vector<AreaRange> area_ranges;
};

// A detection and an object that are matched under some of the criteria 64 * word + [0, 64).
struct MatchedPair {
  uint32_t detection, object;
  uint64_t word, criteria;
  double overlap;
};

// What the matcher appends to as it goes from group to group.
struct MatchOutput {
  // An outcome for each detection that overlaps some object enough. It is two masks: the criteria
  // under which the detection is a true positive, and those under which it matched an ignored
  // object.
  Buffer<uint64_t> outcomes;
  Buffer<MatchedPair> pairs;  // Only if asked for.
};

// Precomputed masks of criteria, by overlap and by area range.
class CriterionMasks {
 public:
  explicit CriterionMasks(const Rules& rules);

  double lowest_threshold() const { return thresholds_.front(); }
  // Returns the mask of the criteria whose threshold `overlap` meets.
  const uint64_t* met_by(double overlap) const;
  // Returns one word of the mask of the criteria whose area range is in the set `ranges`.
  uint64_t of_ranges(uint32_t ranges, size_t word) const;

 private:
  size_t words_;
  std::vector<double> thresholds_;  // Sorted.
  std::vector<uint64_t> by_thresholds_met_, by_range_;
};

// Holds scratch memory, so keep one for each thread.
class Matcher {
 public:
  static constexpr uint32_t kNoOutcome = UINT32_MAX;

  // A detection of the group.
  struct Member {
    uint32_t detection;        // Its row.
    uint32_t outcome;          // `match` sets this to the index of its outcome, or to kNoOutcome.
    uint32_t absent_from = 0;  // The area ranges in which it is ignored and takes no object.
  };

  Matcher(const Objects& objects, const Geometry& geometry, const Rules& rules,
          const CriterionMasks& masks, bool keep_pairs);

  // Matches one group. `objects` are rows, and `members` come in order of falling score.
  void match(std::span<const uint32_t> objects, std::span<Member> members, MatchOutput& output);

 private:
  // A detection and an object that overlap enough to match under some criterion.
  struct CandidatePair {
    double overlap;
    const uint64_t* criteria_met;
    uint32_t object;  // Its index in the group.
    uint32_t detection, outcome;
  };

  void load_objects(std::span<const uint32_t> objects);
  void add_candidates(Member& member, std::span<const Candidate> candidates, MatchOutput& output);
  void add_pair(const Member& member, const Candidate& candidate);
  void add_best_pair(const Member& member, std::span<const Candidate> candidates, bool of_reusable);
  void match_candidates(MatchOutput& output);
  void match_pair(const CandidatePair& pair, bool as_ignored, MatchOutput& output);

  const Objects& all_objects_;
  const CriterionMasks& masks_;
  const Rule rule_;
  const size_t words_;
  const bool keep_pairs_;
  CandidateSearch search_;

  std::span<const uint32_t> objects_;
  // For each object of the group, the criteria under which it is not ignored, and is matched.
  Buffer<uint64_t> counts_in_, taken_in_;
  Buffer<CandidatePair> pairs_;
};

}  // namespace boxscore::detection

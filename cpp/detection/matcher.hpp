// Greedy matching of one group, for every threshold and size range at once.
//
// Each pair of a size range and a threshold is a lane, and a set of lanes is the bits of a few
// words (one, for COCO's forty). Taking an object "wherever it is still free" is then one AND.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "detection/overlaps.hpp"
#include "detection/scene.hpp"

namespace boxscore::detection {

constexpr size_t kMaxRanges = 32;

struct Lanes {
  size_t count() const { return ranges * thresholds; }
  size_t words() const { return (count() + 63) / 64; }
  size_t index(size_t range, size_t threshold) const { return range * thresholds + threshold; }

  size_t ranges, thresholds;
};

enum class Rule : uint8_t {
  coco,      // By score, each detection takes its best free object, preferring those that count.
  voc,       // By score, each detection looks only at its best object, and fails if that is taken.
  best_iou,  // Pairs are made in order of overlap, whatever the scores.
};

struct Rules {
  Lanes lanes() const { return {area_ranges.size(), thresholds.size()}; }

  Rule rule = Rule::coco;
  std::vector<double> thresholds;                  // In any order.
  std::vector<std::array<double, 2>> area_ranges;  // Both ends included.
};

// A detection and an object that are matched in some of the lanes 64 * word + [0, 64).
struct Pair {
  uint32_t detection, object;
  uint64_t word, lanes;
  double overlap;
};

// What matching found, in a stretch of images.
struct Findings {
  // For each detection that reaches some object: the words of lanes in which it is a true positive,
  // then the words of those in which it matched an object that is ignored.
  Buffer<uint64_t> outcomes;
  Buffer<Pair> pairs;  // Only if asked for.
};

// The sets of lanes that the rules imply.
class LaneSets {
 public:
  explicit LaneSets(const Rules& rules);

  double least_overlap() const { return bars_.front(); }
  // The lanes whose threshold an overlap meets.
  const uint64_t* reached_by(double overlap) const;
  // One word of the lanes of those size ranges whose bits are set.
  uint64_t of_ranges(uint32_t ranges, size_t word) const;

 private:
  size_t words_;
  std::vector<double> bars_;  // Rising.
  std::vector<uint64_t> up_to_bar_, of_range_;
};

// Keep one for each thread.
class Matcher {
 public:
  static constexpr uint32_t kNoOutcome = UINT32_MAX;

  struct Entrant {
    uint32_t detection;
    uint32_t outcome;  // Set to its place among the findings' outcomes, or kNoOutcome.
  };

  Matcher(const Objects& objects, const Geometry& geometry, const Rules& rules,
          const LaneSets& sets, bool keep_pairs);

  // `entrants` come in order of falling score.
  void match(std::span<const uint32_t> objects, std::span<Entrant> entrants, Findings& findings);

 private:
  // A detection and an object that may yet be matched.
  struct Bid {
    double overlap;
    const uint64_t* reached;
    uint32_t object;  // Its position in the group.
    uint32_t detection, outcome;
  };

  void load_objects(std::span<const uint32_t> objects);
  void place_bids(Entrant& entrant, std::span<const Candidate> candidates, Findings& findings);
  void settle_bids(Findings& findings);
  void settle(const Bid& bid, bool as_ignored, Findings& findings);

  const Objects& all_objects_;
  const LaneSets& sets_;
  const Rule rule_;
  const size_t words_;
  const bool keep_pairs_;
  std::unique_ptr<Overlaps> overlaps_;

  std::span<const uint32_t> objects_;
  Buffer<uint64_t> counts_in_, taken_in_;  // Lanes, for each object of the group.
  Buffer<Candidate> candidates_;
  Buffer<Bid> bids_;
  size_t work_since_check_ = 0;
};

}  // namespace boxscore::detection

// Ranking each class's detections by score.
#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "base/sorting.hpp"
#include "detection/matcher.hpp"

namespace boxscore::detection {

// Returns a key that rises as the score falls. NaN ranks last, as in pycocotools.
inline uint64_t ranking_key(double score) {
  return std::isnan(score) ? UINT64_MAX : key_of_score(score);
}

struct RankedDetection {
  double score;
  uint32_t detection;  // Its row in the inputs.
  uint32_t rank;       // Its rank, from 0, among the detections of its class in its image.
  uint32_t ranges;     // The area ranges in which it is a false positive if unmatched.
  uint32_t outcome;    // The index of its outcome, or Matcher::kNoOutcome.
};

constexpr size_t kDetectionsPerThread = 10'000;

// Orders the classes by falling size, so that threads which take them in turn finish together.
// Class k is the detections [starts[k], starts[k + 1]).
std::vector<size_t> largest_first(std::span<const int64_t> starts);

// Calls `run(class, worker)` for each class, in that order.
void for_each_class(std::span<const int64_t> starts, size_t workers,
                    const std::function<void(size_t, size_t)>& run);

// Sorts each class by falling score. The sort is stable, since the order of ties changes AP.
void rank_classes(std::span<RankedDetection> detections, std::span<const int64_t> starts);

// Returns the indices that sort `scores` in the same way.
Buffer<int64_t> order_by_score(std::span<const double> scores);

// A view of ranked detections and their outcomes, laid out as in `Matches`.
struct Ranking {
  size_t outcome_count() const { return outcomes.size() / (2 * criteria.words()); }

  std::span<const RankedDetection> detections;
  std::span<const int64_t> starts;
  std::span<const uint64_t> outcomes;
  Criteria criteria;
};

enum class MatchStatus : uint8_t { ignored, false_positive, true_positive };

// Returns the status of each of `rows` detections under one criterion. A detection that was not
// scored is ignored.
Buffer<MatchStatus> match_status(const Ranking& ranking, size_t criterion, size_t rows);

}  // namespace boxscore::detection

// Each class's detections in order of score.
#pragma once

#include <functional>
#include <span>

#include "base/buffer.hpp"
#include "detection/matcher.hpp"

namespace boxscore::detection {

struct Ranked {
  double score;
  uint32_t detection;  // Its row.
  uint32_t rank;       // How many of its class and image score higher, or tie and come first.
  uint32_t ranges;     // A bit for each size range in which it is a false positive if unmatched.
  uint32_t outcome;    // Its place among the outcomes, or Matcher::kNoOutcome.
};

constexpr size_t kDetectionsPerThread = 10'000;

// Calls `run(class, worker)` for each class, the largest first so that threads finish together.
// Class k is the detections [starts[k], starts[k + 1]).
void for_each_class(std::span<const int64_t> starts, size_t workers,
                    const std::function<void(size_t, size_t)>& run);

// Sorts each class by falling score, keeping ties in order.
void rank_classes(std::span<Ranked> detections, std::span<const int64_t> starts);

// The rows of `scores` in the same order.
Buffer<int64_t> order_by_score(std::span<const double> scores);

struct Ranking {
  std::span<const Ranked> detections;
  std::span<const int64_t> starts;
  std::span<const uint64_t> outcomes;  // As in Findings.
  Lanes lanes;
};

enum class Fate : uint8_t { uncounted, false_positive, true_positive };

// How each of `rows` detections fared at one threshold, in the first size range.
Buffer<Fate> find_fates(const Ranking& ranking, size_t threshold, size_t rows);

}  // namespace boxscore::detection

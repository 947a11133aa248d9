// Each class's detections in order of score, and the counts along that order that curves are made
// of.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "buffer.hpp"
#include "detection/matcher.hpp"

namespace boxscore::detection {

struct Ranked {
  double score;
  uint32_t detection;  // Its row.
  uint32_t rank;       // How many of its class and image score higher, or tie and come first.
  uint32_t ranges;     // A bit for each size range in which it is a false positive if unmatched.
  uint32_t outcome;    // Its place among the outcomes, or Matcher::kNoOutcome.
};

// Sorts each class by falling score, keeping ties in order. Class k is [starts[k], starts[k + 1]).
void rank_classes(std::span<Ranked> detections, std::span<const int64_t> starts);

// The rows of `scores` in the same order.
Buffer<int64_t> order_by_score(std::span<const double> scores);

struct Ranking {
  std::span<const Ranked> detections;
  std::span<const int64_t> starts;
  std::span<const uint64_t> outcomes;  // As in Findings.
  Lanes lanes;
};

// A point of a precision-recall curve, just after a true positive.
struct Point {
  uint32_t true_positives, false_positives;
};

struct Counts {
  Buffer<int64_t> hits;     // [class][cap][lane]: all true positives.
  Buffer<int64_t> lengths;  // [class][lane]: the points of each curve, at the last cap.
  Buffer<Point> points;     // The curves end to end.
  Buffer<double> scores;    // Of each point, if every point was asked for.
};

// `caps` rise, and bound `Ranked::rank`. Unless `every_point` is set, a curve has only the corners
// of its envelope: the points that are more precise than all after them.
Counts count_ranking(const Ranking& ranking, std::span<const int64_t> caps, bool every_point);

// So many resamples share one pass over the ranking, and fill its vector registers.
constexpr size_t kResamples = 16;

// Datasets that hold each image any number of times.
struct Resamples {
  std::span<const uint32_t> images;                          // Of each ranked detection.
  std::span<const std::array<uint32_t, kResamples>> copies;  // Of each image.
};

// The same counts, with [resample] after each [lane]. A detection's copies rank together. This runs
// on one thread, since a bootstrap has many batches to share out.
Counts count_resamples(const Ranking& ranking, std::span<const int64_t> caps,
                       const Resamples& resamples);

enum class Fate : uint8_t { uncounted, false_positive, true_positive };

// How each of `rows` detections fared at one threshold, in the first size range.
Buffer<Fate> find_fates(const Ranking& ranking, size_t threshold, size_t rows);

}  // namespace boxscore::detection

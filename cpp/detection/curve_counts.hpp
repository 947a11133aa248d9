// The counts along a ranking that precision-recall curves are made of.
#pragma once

#include <array>
#include <span>

#include "base/buffer.hpp"
#include "detection/ranking.hpp"

namespace boxscore::detection {

// A point of a precision-recall curve, just after a true positive.
struct Point {
  uint32_t true_positives, false_positives;
};

// A curve is taken at the last cap, and has only the corners of its envelope: the points that are
// more precise than all after them.
struct Counts {
  Buffer<int64_t> hits;     // [class][cap][lane]: all true positives.
  Buffer<int64_t> lengths;  // [class][lane]: the corners of each curve.
  Buffer<Point> corners;    // The curves end to end.
  Buffer<double> scores;    // For each curve: its class's best score, or 0, and those of its hits.
};

// `caps` rise, and bound `Ranked::rank`.
Counts count_ranking(const Ranking& ranking, std::span<const int64_t> caps, bool with_scores);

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

}  // namespace boxscore::detection

// Counting true and false positives along a ranking, for precision-recall curves.
#pragma once

#include <array>
#include <span>

#include "base/buffer.hpp"
#include "detection/envelope.hpp"
#include "detection/ranking.hpp"

namespace boxscore::detection {

// There is one curve for each class and criterion, taken at the largest limit on detections.
struct CurveCounts {
  Buffer<int64_t> true_positives;  // The totals, as [class][limit][criterion].
  Buffer<int64_t> lengths;         // The number of corners of each curve, as [class][criterion].
  Buffer<Point> corners;           // The corners of the curves' envelopes, end to end.
  // If asked for, for each curve: its class's best score (or 0), then its true positives' scores.
  Buffer<double> scores;
};

// `max_detections` are rising limits on the detections of a class in an image.
CurveCounts count_curves(const Ranking& ranking, std::span<const int64_t> max_detections,
                         bool with_scores);

// This many resamples share one pass over the ranking, and fill its vector registers.
constexpr size_t kResamples = 16;

// Datasets in which each image counts a whole number of times, which may be zero.
struct Resamples {
  std::span<const uint32_t> groups;  // For each ranked detection, its image's group.
  std::span<const std::array<uint32_t, kResamples>> weights;  // For each group.
};

// Returns the same counts for each resample, with [resample] after each [criterion].
CurveCounts count_resampled_curves(const Ranking& ranking, std::span<const int64_t> max_detections,
                                   const Resamples& resamples);

}  // namespace boxscore::detection

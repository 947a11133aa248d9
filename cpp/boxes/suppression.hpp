// Non-maximum suppression, hard and soft, of upright and rotated boxes.
#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.hpp"
#include "base/sorting.hpp"
#include "boxes/quad.hpp"

namespace boxscore::boxes {

// The slots of a BoxTree are numbered in 32 bits.
constexpr size_t kMaxBoxes = size_t{1} << 30;

// What every kind of suppression takes besides the boxes.
struct NmsInputs {
  Buffer<Keyed> candidates;          // The boxes that reach `min_score`, keyed by key_of_score.
  std::span<const int64_t> classes;  // One for each box, or empty if all are of one class.
  double min_score;
  size_t max_output;
};

// `min_score` is first rounded to the type of the scores, so that a float32 0.7 reaches 0.7.
template <class T>
NmsInputs make_nms_inputs(std::span<const T> scores, std::span<const int64_t> classes,
                          double min_score, size_t max_output) {
  const auto threshold = static_cast<T>(min_score);
  Buffer<Keyed> candidates(scores.size());
  size_t count = 0;
  for (uint32_t index = 0; index < scores.size(); ++index) {
    if (scores[index] >= threshold) candidates[count++] = {key_of_score(scores[index]), index};
  }
  candidates.resize(count);
  return {std::move(candidates), classes, threshold, max_output};
}

// A box is suppressed when its IoU with a kept one is above `iou`, or equal to it if `inclusive`.
struct NmsThreshold {
  double iou;
  bool inclusive;
};

// How a kept box lowers the score of another. The factor is exp(-IoU^2 / sigma) if Gaussian, and
// otherwise 1 - IoU for an IoU above `iou_threshold`. Scores must not be negative.
struct ScoreDecay {
  bool is_gaussian;
  double iou_threshold, sigma;
};

// These return the kept boxes by descending score, with ties in input order. Each item holds the
// index of a box and the key_of_score of its score, which soft_nms has lowered.
template <class T>
Buffer<Keyed> nms(const T* boxes_xyxy, NmsInputs inputs, NmsThreshold threshold);

Buffer<Keyed> rotated_nms(std::span<const Quad> quads, NmsInputs inputs, NmsThreshold threshold);

template <class T>
Buffer<Keyed> soft_nms(const T* boxes_xyxy, NmsInputs inputs, ScoreDecay decay);

}  // namespace boxscore::boxes

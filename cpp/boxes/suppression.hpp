// Non-maximum suppression, hard and soft, of upright and rotated boxes.
#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.hpp"
#include "base/sorting.hpp"
#include "boxes/quad.hpp"

namespace boxscore::geometry {

// The slots of a BoxTree are numbered in 32 bits.
constexpr size_t kMaxBoxes = size_t{1} << 30;

// What every kind of suppression takes besides the boxes.
struct NmsInputs {
  std::span<const double> scores;
  std::span<const int64_t> classes;  // One for each box, or empty if all are of one class.
  double min_score;                  // Boxes that score less are dropped.
  size_t max_output;
};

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
Buffer<Keyed> nms(const T* boxes_xyxy, const NmsInputs& inputs, NmsThreshold threshold);

Buffer<Keyed> rotated_nms(std::span<const Quad> quads, const NmsInputs& inputs,
                          NmsThreshold threshold);

template <class T>
Buffer<Keyed> soft_nms(const T* boxes_xyxy, const NmsInputs& inputs, ScoreDecay decay);

}  // namespace boxscore::geometry

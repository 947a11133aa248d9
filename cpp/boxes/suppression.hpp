// Non-maximum suppression, hard and soft, of upright and rotated boxes.
#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.hpp"
#include "base/sorting.hpp"
#include "boxes/quad.hpp"

namespace boxscore::geometry {

// Slots of a BoxTree are numbered in 32 bits.
constexpr size_t kMostBoxes = size_t{1} << 30;

// The boxes that compete. Each function below returns those that it keeps, in the same form, by
// falling score with ties in input order.
struct Contest {
  Buffer<Keyed> entrants;  // In input order, with keys from key_of_score.
  const int64_t* classes;  // One a box, or null if all are of one class.
  double least_score;
  size_t max_output;
};

// Enters the boxes that score at least `least_score`, which is first rounded to the scores' type.
template <class T>
Contest make_contest(std::span<const T> scores, const int64_t* classes, double least_score,
                     size_t max_output) {
  const auto least = static_cast<T>(least_score);
  Buffer<Keyed> entrants(scores.size());
  size_t count = 0;
  for (uint32_t index = 0; index < scores.size(); ++index) {
    if (scores[index] >= least) entrants[count++] = {key_of_score(scores[index]), index};
  }
  entrants.resize(count);
  return {std::move(entrants), classes, least, max_output};
}

// A box is suppressed when its IoU with a kept one is above `iou`, or equal to it if `inclusive`.
struct Threshold {
  double iou;
  bool inclusive;
};

// How a kept box lowers the score of another: by 1 - IoU above `iou_threshold`, or, if Gaussian, by
// exp(-IoU^2 / sigma). Scores must not be negative.
struct Decay {
  bool is_gaussian;
  double iou_threshold, sigma;
};

template <class T>
Buffer<Keyed> nms(const T* boxes_xyxy, Contest contest, Threshold threshold);

Buffer<Keyed> rotated_nms(std::span<const Quad> quads, Contest contest, Threshold threshold);

// The keys that it returns are those of the lowered scores.
template <class T>
Buffer<Keyed> soft_nms(const T* boxes_xyxy, Contest contest, Decay decay);

}  // namespace boxscore::geometry

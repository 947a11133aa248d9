// Non-maximum suppression, hard and soft, of upright boxes and of other shapes.
#pragma once

#include <functional>
#include <span>

#include "boxes/quad.hpp"
#include "boxes/selection.hpp"

namespace boxscore::boxes {

// How a kept box lowers the score of another. The factor is exp(-overlap^2 / sigma) if Gaussian,
// and otherwise 1 - overlap for an overlap above `threshold`. Scores must not be negative.
struct ScoreDecay {
  OverlapKind kind;  // iou or ios.
  bool is_gaussian;
  double threshold, sigma;
};

// Shapes of any outline, such as masks. `shared_area` takes the indices of two whose bounds meet.
struct Regions {
  Buffer<Bounds<double>> bounds;
  std::function<double(size_t, size_t)> shared_area;
};

// These return the kept boxes by descending score, with ties in input order. Each item holds the
// index of a box and the key_of_score of its score, which soft_nms has lowered.
//
// If `suppressed_by` is given, nms writes there, for each box that it suppresses, the index of the
// kept box that did so.
template <class T>
Buffer<Keyed> nms(const T* boxes_xyxy, NmsInputs inputs, NmsThreshold threshold,
                  std::span<uint32_t> suppressed_by = {});

Buffer<Keyed> region_nms(const Regions& regions, NmsInputs inputs, NmsThreshold threshold);

Buffer<Keyed> rotated_nms(std::span<const Quad> quads, NmsInputs inputs, NmsThreshold threshold);

template <class T>
Buffer<Keyed> soft_nms(const T* boxes_xyxy, NmsInputs inputs, ScoreDecay decay);

constexpr size_t kMaxNmsThresholds = 32;

// Runs NMS at 1 to kMaxNmsThresholds thresholds in one pass. Returns a mask for each box, whose bit
// t says that the box is kept at thresholds[t]. Every box must be a candidate, no threshold may be
// negative, and `max_output` is not applied.
Buffer<uint32_t> nms_at_thresholds(const double* boxes_xyxy, NmsInputs inputs, OverlapKind kind,
                                   std::span<const double> thresholds);
Buffer<uint32_t> nms_at_thresholds(std::span<const Quad> quads, NmsInputs inputs, OverlapKind kind,
                                   std::span<const double> thresholds);

}  // namespace boxscore::boxes

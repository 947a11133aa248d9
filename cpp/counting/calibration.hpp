// The passes over every prediction that calibration needs. T is float or double.
//
// An invalid score makes a total NaN. The caller then searches for it, to name it in an error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.hpp"

namespace boxscore::counting {

struct BinnedConfidences {
  // Shaped (bins, 2, 3). For the misses and then the hits of each bin: their number, the sum of
  // their confidences and the sum of the squares.
  std::vector<double> sums;
  double log_loss = 0;  // Summed over the samples.
};

// Sorts the samples into bins of equal width. Any outcome but 0 is a hit.
template <class T>
BinnedConfidences bin_confidences(std::span<const T> confidence, const uint8_t* outcome,
                                  size_t bins, bool right_closed);

// One row of class scores for each label. A label that is not a class raises an input error.
template <class T>
struct LabeledRows {
  const T* scores;
  size_t classes;
  std::span<const int64_t> labels;
};

// The most probable class of each row. The first class wins a tie.
struct TopClasses {
  Buffer<double> confidence;
  Buffer<int64_t> classes;
  double squared_error = 0;  // Summed over all rows and classes.
  double log_loss = 0;       // Summed over all rows.
};

// Finds the top classes of rows of probabilities, whose sums may differ from 1 by `tolerance`.
template <class T>
TopClasses top_of_probabilities(LabeledRows<T> rows, double tolerance);

// Finds the top classes of softmax(scale * logits). A row's log loss is limited to `max_loss`.
template <class T>
TopClasses top_of_logits(LabeledRows<T> rows, double scale, double max_loss);

// The derivatives of the summed log loss of softmax(scale * logits) with respect to the scale.
struct LossDerivatives {
  double slope = 0;      // The first derivative, times the scale.
  double curvature = 0;  // The second derivative, times the scale squared.
  double shortfall = 0;  // The sum over rows of the top logit minus the label's logit.
};

template <class T>
LossDerivatives loss_derivatives(LabeledRows<T> rows, double scale);

}  // namespace boxscore::counting

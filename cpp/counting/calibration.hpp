// The passes over every prediction that calibration needs. T is float or double.
//
// Invalid values make a total NaN, and the caller then looks for them to word the error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.hpp"

namespace boxscore::counting {

// Returns the summed log loss, and writes `cells`, shaped (bins, 2, 3): for the misses and then the
// hits of each bin, their number, the sum of their confidences and the sum of the squares.
template <class T>
double bin_confidences(std::span<const T> confidence, const uint8_t* outcome, size_t bins,
                       bool right_closed, double* cells);

struct Bin {
  struct {
    double count, confidence, squares;
  } misses, hits;
};

// The mean over samples of their bin's |accuracy - confidence|. NaN without samples.
double mean_gap(std::span<const Bin> bins);

// One row of class scores for each label. The functions below refuse a label that is no class.
template <class T>
struct LabelledRows {
  const T* scores;
  size_t classes;
  std::span<const int64_t> labels;
};

// The most probable class of each row; the first wins a tie.
struct TopLabels {
  Buffer<double> confidence;
  Buffer<uint8_t> correct;
  double squared_error = 0, log_loss = 0;  // summed, and taken over all classes
};

// A row's sum may differ from 1 by `tolerance`.
template <class T>
TopLabels top_of_probabilities(LabelledRows<T> rows, double tolerance);

// A row's log loss counts as at most `most_loss`.
template <class T>
TopLabels top_of_logits(LabelledRows<T> rows, double scale, double most_loss);

// The summed log loss of `scale * logits` changes with the scale by `slope / scale`, and that
// changes by `curvature / scale^2`.
struct LossDerivatives {
  double slope = 0, curvature = 0;
  double shortfall = 0;  // How far the labels' logits lie below the top ones, in all.
};

template <class T>
LossDerivatives loss_derivatives(LabelledRows<T> rows, double scale);

}  // namespace boxscore::counting

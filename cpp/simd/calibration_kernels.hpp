// The loops over confidences and rows of class scores. All arithmetic is in double precision.
#pragma once

#include <cstddef>
#include <cstdint>

namespace boxscore::simd {

// The samples that share a bin and an outcome.
struct alignas(32) CalibrationCell {
  double count, sum, squares;  // The sums are of the confidences.
  double padding;              // Makes a cell one vector of four.
};

struct UniformBins {
  size_t count;
  bool right_closed;
};

// Sums over the classes of one row. For logits, `x` is (logit - top) * scale and a class's weight
// is exp(x). For probabilities, the weight is the probability, and the last two sums stay zero.
struct RowSums {
  uint64_t top_class;  // The first wins a tie.
  double top, weight, squared_weight, weighted_x, weighted_x_squared;
};

// Most samples fall in the top bin. With several copies of each cell, an addition need not wait for
// the one before.
constexpr size_t kCellCopies = 4;

template <class T>
struct CalibrationKernelsFor {
  // Adds each sample to one of the kCellCopies cells from `(2 * bin + outcome) * kCellCopies`, and
  // returns the summed log loss: NaN if a confidence is outside [0, 1]. Any outcome but 0 is a hit.
  double (*bin)(const T* confidence, const uint8_t* outcome, size_t count, UniformBins bins,
                CalibrationCell* cells);

  // Writes the sums of each row. Its weight is NaN if it holds NaN or +inf, or nothing but -inf.
  void (*sum_logits)(const T* rows, size_t count, size_t classes, double scale, RowSums* out);

  // Writes the sums of each row. Its weight is NaN if it holds NaN or a negative value.
  void (*sum_probabilities)(const T* rows, size_t count, size_t classes, RowSums* out);
};

struct CalibrationKernels : CalibrationKernelsFor<float>, CalibrationKernelsFor<double> {
  static const CalibrationKernels baseline, avx2, avx512;
};

// Log loss takes smaller probabilities as this one, as scikit-learn does in float64.
constexpr double kMinProbability = 0x1p-52;

}  // namespace boxscore::simd

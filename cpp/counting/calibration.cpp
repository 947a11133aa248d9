#include "counting/calibration.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "simd/calibration_kernels.hpp"
#include "simd/dispatch.hpp"

namespace boxscore::counting {
namespace {

using simd::RowSums;

// About 0.1 ms of work. Blocks depend on the input alone and their sums are added in order, so the
// number of threads never changes a result.
constexpr size_t kBlockValues = 65536;

template <class T>
const simd::CalibrationKernelsFor<T>& kernels() {
  return simd::kernels<simd::CalibrationKernels>();
}

// Bins one block of samples, and adds up the kernel's copies of each cell.
template <class T>
BinnedConfidences bin_block(std::span<const T> confidence, const uint8_t* outcome,
                            simd::UniformBins bins) {
  const size_t cells = 2 * bins.count;
  std::vector<simd::CalibrationCell> copies(cells * simd::kCellCopies);
  BinnedConfidences binned{std::vector<double>(3 * cells)};
  binned.log_loss =
      kernels<T>().bin(confidence.data(), outcome, confidence.size(), bins, copies.data());
  for (size_t i = 0; i < copies.size(); ++i) {
    const size_t cell = i / simd::kCellCopies;
    binned.sums[3 * cell] += copies[i].count;
    binned.sums[3 * cell + 1] += copies[i].sum;
    binned.sums[3 * cell + 2] += copies[i].squares;
  }
  return binned;
}

// The sums of both losses over some rows.
struct Losses {
  double squared_error = 0, log_loss = 0;
};

void add(Losses& total, const Losses& term) {
  total.squared_error += term.squared_error;
  total.log_loss += term.log_loss;
}

void add(LossDerivatives& total, const LossDerivatives& term) {
  total.slope += term.slope;
  total.curvature += term.curvature;
  total.shortfall += term.shortfall;
}

// Adds up `measure(row, sums of the row, score of its label)` over all rows. The scores are logits
// if there is a `logit_scale`, and otherwise probabilities.
template <class Total, class T, class Measure>
Total sum_rows(LabeledRows<T> rows, std::optional<double> logit_scale, const Measure& measure) {
  constexpr size_t kRowsPerCall = 64;
  constexpr size_t kRowOverhead = 8;  // A row costs about as much as this many more values.
  constexpr size_t kWidestVector = 8;
  const size_t count = rows.labels.size(), classes = rows.classes;
  const size_t vectors_per_block = 1 + kBlockValues / kWidestVector / (classes + kRowOverhead);
  const size_t block = vectors_per_block * kWidestVector;

  std::vector<Total> block_totals(count / block + 1);
  parallel_blocks(count, block, workers_for(count, block), [&](size_t begin, size_t end, size_t) {
    Total total;
    std::array<RowSums, kRowsPerCall> sums;
    for (size_t first = begin; first < end; first += kRowsPerCall) {
      const T* scores = rows.scores + first * classes;
      const size_t size = std::min(kRowsPerCall, end - first);
      if (logit_scale) {
        kernels<T>().sum_logits(scores, size, classes, *logit_scale, sums.data());
      } else {
        kernels<T>().sum_probabilities(scores, size, classes, sums.data());
      }
      for (size_t i = 0; i < size; ++i) {
        const int64_t label = rows.labels[first + i];
        if (label < 0 || static_cast<size_t>(label) >= classes) {
          throw_input_error("labels must hold classes from 0 to ", classes - 1, ", got ", label,
                            " at labels[", first + i, "]");
        }
        add(total, measure(first + i, sums[i], scores[i * classes + label]));
      }
    }
    block_totals[begin / block] = total;
  });
  Total total;
  for (const Total& term : block_totals) add(total, term);
  return total;
}

// What the metrics need to know about the probabilities of one row.
struct RowProbabilities {
  double top, of_label, sum_of_squares, log_loss;
};

template <class T, class Probabilities>
TopClasses top_classes(LabeledRows<T> rows, std::optional<double> logit_scale,
                       const Probabilities& probabilities_of) {
  TopClasses top{Buffer<double>(rows.labels.size()), Buffer<int64_t>(rows.labels.size())};
  const auto measure = [&](size_t row, const RowSums& sums, double label_score) {
    const RowProbabilities p = probabilities_of(sums, label_score);
    top.confidence[row] = p.top;
    top.classes[row] = static_cast<int64_t>(sums.top_class);
    // The squared distance from the one-hot label, which rounding could make negative.
    const double squared_error = std::max(p.sum_of_squares - 2 * p.of_label + 1, 0.0);
    return Losses{squared_error, p.log_loss};
  };
  const auto losses = sum_rows<Losses>(rows, logit_scale, measure);
  top.squared_error = losses.squared_error;
  top.log_loss = losses.log_loss;
  return top;
}

}  // namespace

template <class T>
BinnedConfidences bin_confidences(std::span<const T> confidence, const uint8_t* outcome,
                                  size_t bins, bool right_closed) {
  // With many bins the blocks grow, so that their sums take less memory than their samples.
  constexpr size_t kMinSamplesPerBin = 384;
  const size_t count = confidence.size();
  const size_t block = std::max(kBlockValues, kMinSamplesPerBin * bins);
  std::vector<BinnedConfidences> blocks(count / block + 1);
  parallel_blocks(count, block, workers_for(count, block), [&](size_t begin, size_t end, size_t) {
    blocks[begin / block] =
        bin_block(confidence.subspan(begin, end - begin), outcome + begin, {bins, right_closed});
  });

  BinnedConfidences total{std::vector<double>(bins * 2 * 3)};
  for (const BinnedConfidences& binned : blocks) {
    for (size_t i = 0; i < binned.sums.size(); ++i) total.sums[i] += binned.sums[i];
    total.log_loss += binned.log_loss;
  }
  return total;
}

template <class T>
TopClasses top_of_probabilities(LabeledRows<T> rows, double tolerance) {
  return top_classes(rows, std::nullopt, [&](const RowSums& sums, double of_label) {
    const bool is_valid = sums.top <= 1 && std::abs(sums.weight - 1) <= tolerance;
    const double loss = is_valid ? -std::log(std::max(of_label, simd::kMinProbability))
                                 : std::numeric_limits<double>::quiet_NaN();
    return RowProbabilities{sums.top, of_label, sums.squared_weight, loss};
  });
}

template <class T>
TopClasses top_of_logits(LabeledRows<T> rows, double scale, double max_loss) {
  return top_classes(rows, scale, [&](const RowSums& sums, double label_logit) {
    const double x = (label_logit - sums.top) * scale;
    const double top = 1 / sums.weight;
    const double loss = std::min(std::log(sums.weight) - x, max_loss);
    return RowProbabilities{top, std::exp(x) * top, sums.squared_weight * top * top, loss};
  });
}

template <class T>
LossDerivatives loss_derivatives(LabeledRows<T> rows, double scale) {
  // The derivatives of log-sum-exp are the mean and the variance of x under the softmax.
  const auto measure = [&](size_t, const RowSums& sums, double label_logit) {
    const double mean = sums.weighted_x / sums.weight;
    const double variance = sums.weighted_x_squared / sums.weight - mean * mean;
    const double shortfall = sums.top - label_logit;
    return LossDerivatives{mean + shortfall * scale, variance, shortfall};
  };
  return sum_rows<LossDerivatives>(rows, scale, measure);
}

template BinnedConfidences bin_confidences(std::span<const float>, const uint8_t*, size_t, bool);
template BinnedConfidences bin_confidences(std::span<const double>, const uint8_t*, size_t, bool);
template TopClasses top_of_probabilities(LabeledRows<float>, double);
template TopClasses top_of_probabilities(LabeledRows<double>, double);
template TopClasses top_of_logits(LabeledRows<float>, double, double);
template TopClasses top_of_logits(LabeledRows<double>, double, double);
template LossDerivatives loss_derivatives(LabeledRows<float>, double);
template LossDerivatives loss_derivatives(LabeledRows<double>, double);

}  // namespace boxscore::counting

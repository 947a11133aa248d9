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

// About 0.1 ms of work. Blocks depend on the input alone and their sums are added in order, so the
// number of threads never changes a result.
constexpr size_t kBlockValues = 65536;

// What a row costs beyond its values, counted in values.
constexpr size_t kRowOverhead = 8;

template <class T>
const simd::CalibrationKernelsFor<T>& kernels() {
  return simd::kernels<simd::CalibrationKernels>();
}

using simd::RowSums;
using Totals = std::array<double, 3>;

// Adds up `measure(index, sums, label's score)` over all rows. Logits come with their scale.
template <class T, class Measure>
Totals sum_rows(LabelledRows<T> rows, std::optional<double> scale, const Measure& measure) {
  constexpr size_t kRows = 64;
  const size_t count = rows.labels.size(), classes = rows.classes;
  const size_t block = 8 * (1 + kBlockValues / 8 / (classes + kRowOverhead));  // whole vectors
  const auto add = [](Totals& to, const Totals& terms) {
    for (size_t i = 0; i < to.size(); ++i) to[i] += terms[i];
  };
  std::vector<Totals> blocks(count / block + 1);
  parallel_blocks(count, block, workers_for(count, block), [&](size_t begin, size_t end, size_t) {
    Totals totals{};
    std::array<RowSums, kRows> sums;
    for (size_t first = begin; first < end; first += kRows) {
      const T* scores = rows.scores + first * classes;
      const size_t size = std::min(kRows, end - first);
      if (scale) {
        kernels<T>().sum_logits(scores, size, classes, *scale, sums.data());
      } else {
        kernels<T>().sum_probabilities(scores, size, classes, sums.data());
      }
      for (size_t i = 0; i < size; ++i) {
        const int64_t label = rows.labels[first + i];
        if (static_cast<size_t>(label) >= classes) {
          throw_input_error("labels must hold classes from 0 to ", classes - 1, ", got ", label,
                            " at labels[", first + i, "]");
        }
        add(totals, measure(first + i, sums[i], scores[i * classes + label]));
      }
    }
    blocks[begin / block] = totals;
  });
  Totals totals{};
  for (const Totals& terms : blocks) add(totals, terms);
  return totals;
}

struct RowProbabilities {
  double top, of_label, sum_of_squares, log_loss;
};

template <class T, class Probabilities>
TopLabels top_labels(LabelledRows<T> rows, std::optional<double> scale,
                     const Probabilities& probabilities_of) {
  TopLabels top{Buffer<double>(rows.labels.size()), Buffer<uint8_t>(rows.labels.size())};
  const Totals totals = sum_rows(rows, scale, [&](size_t i, const RowSums& sums, double score) {
    const RowProbabilities p = probabilities_of(sums, score);
    top.confidence[i] = p.top;
    top.correct[i] = sums.top_class == static_cast<uint64_t>(rows.labels[i]);
    return Totals{std::max(p.sum_of_squares - 2 * p.of_label + 1, 0.0), p.log_loss};
  });
  top.squared_error = totals[0];
  top.log_loss = totals[1];
  return top;
}

}  // namespace

template <class T>
double bin_confidences(std::span<const T> confidence, const uint8_t* outcome, size_t bins,
                       bool right_closed, double* cells) {
  const size_t count = confidence.size(), width = 2 * bins * 3;
  const size_t block = std::max(kBlockValues, 64 * width);  // Its cells stay small beside it.
  // For each block, its cells and then its loss.
  Buffer<double> parts((std::max<size_t>(count, 1) + block - 1) / block * (width + 1));
  parallel_blocks(count, block, workers_for(count, block), [&](size_t begin, size_t end, size_t) {
    std::vector<simd::CalibrationCell> copies(2 * bins * simd::kCellCopies);
    double* out = &parts[begin / block * (width + 1)];
    out[width] = kernels<T>().bin(confidence.data() + begin, outcome + begin, end - begin,
                                  {bins, right_closed}, copies.data());
    for (auto copy = copies.begin(); copy != copies.end(); out += 3) {
      std::array<double, 3> cell{};
      for (size_t i = 0; i < simd::kCellCopies; ++i, ++copy) {
        cell = {cell[0] + copy->count, cell[1] + copy->sum, cell[2] + copy->squares};
      }
      std::copy(cell.begin(), cell.end(), out);
    }
  });
  for (size_t part = width + 1; part < parts.size(); part += width + 1) {
    for (size_t i = 0; i <= width; ++i) parts[i] += parts[part + i];
  }
  std::copy_n(parts.begin(), width, cells);
  return parts[width];
}

double mean_gap(std::span<const Bin> bins) {
  double gaps = 0, count = 0;
  for (const auto& [misses, hits] : bins) {
    gaps += std::abs(hits.count - hits.confidence - misses.confidence);
    count += misses.count + hits.count;
  }
  return count > 0 ? gaps / count : std::numeric_limits<double>::quiet_NaN();
}

template <class T>
TopLabels top_of_probabilities(LabelledRows<T> rows, double tolerance) {
  return top_labels(rows, std::nullopt, [&](const RowSums& sums, double of_label) {
    const bool is_valid = sums.top <= 1 && std::abs(sums.weight - 1) <= tolerance;
    const double loss = is_valid ? -std::log(std::max(of_label, simd::kLeastProbability))
                                 : std::numeric_limits<double>::quiet_NaN();
    return RowProbabilities{sums.top, of_label, sums.squared_weight, loss};
  });
}

template <class T>
TopLabels top_of_logits(LabelledRows<T> rows, double scale, double most_loss) {
  return top_labels(rows, scale, [&](const RowSums& sums, double logit) {
    const double x = (logit - sums.top) * scale, top = 1 / sums.weight;
    return RowProbabilities{top, std::exp(x) * top, sums.squared_weight * top * top,
                            std::min(std::log(sums.weight) - x, most_loss)};
  });
}

template <class T>
LossDerivatives loss_derivatives(LabelledRows<T> rows, double scale) {
  const Totals totals = sum_rows(rows, scale, [&](size_t, const RowSums& sums, double logit) {
    const double mean = sums.weighted_x / sums.weight, shortfall = sums.top - logit;
    const double variance = sums.weighted_x_squared / sums.weight - mean * mean;
    return Totals{mean + shortfall * scale, variance, shortfall};
  });
  return {totals[0], totals[1], totals[2]};
}

template double bin_confidences(std::span<const float>, const uint8_t*, size_t, bool, double*);
template double bin_confidences(std::span<const double>, const uint8_t*, size_t, bool, double*);
template TopLabels top_of_probabilities(LabelledRows<float>, double);
template TopLabels top_of_probabilities(LabelledRows<double>, double);
template TopLabels top_of_logits(LabelledRows<float>, double, double);
template TopLabels top_of_logits(LabelledRows<double>, double, double);
template LossDerivatives loss_derivatives(LabelledRows<float>, double);
template LossDerivatives loss_derivatives(LabelledRows<double>, double);

}  // namespace boxscore::counting

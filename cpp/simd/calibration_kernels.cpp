#include "simd/calibration_kernels.hpp"

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {

using Doubles = Vec<double>;
using Bits = Vec<uint64_t>;
constexpr size_t kWidth = kLanes<double>;
constexpr double kInfinity = __builtin_inf(), kNan = __builtin_nan("");
constexpr double kLn2 = 0.6931471805599453;

// Adding this rounds a small double to an integer, which the low bits of the sum then hold.
constexpr double kRounder = 0x1.8p52;

// Returns the vector of `value(0)`, `value(1)` and so on, widened to double precision.
template <class Value>
inline Doubles widen(const Value& value) {
  using Narrow [[gnu::vector_size(kWidth * sizeof(value(0)))]] = decltype(value(0));
  if constexpr (kWidth == 8) {
    return __builtin_convertvector(
        (Narrow{value(0), value(1), value(2), value(3), value(4), value(5), value(6), value(7)}),
        Doubles);
  } else if constexpr (kWidth == 4) {
    return __builtin_convertvector((Narrow{value(0), value(1), value(2), value(3)}), Doubles);
  } else {
    return __builtin_convertvector((Narrow{value(0), value(1)}), Doubles);
  }
}

// Returns exp(x) for x in [-700, 0], to a relative error of about 1e-15 * (1 + |x| / 10).
inline Doubles exp(Doubles x) {
  const Doubles rounded = x * (1 / kLn2) + kRounder;
  const Doubles r = x - (rounded - kRounder) * kLn2, r2 = r * r, r4 = r2 * r2;
  // The Taylor series, grouped so that its terms do not wait for each other.
  const Doubles low = (1.0 + r) + r2 * (1.0 / 2 + r * (1.0 / 6));
  const Doubles middle = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
  const Doubles high = (1.0 / 40320 + r * (1.0 / 362880)) +
                       r2 * (1.0 / 3628800 + r * (1.0 / 39916800)) + r4 * (1.0 / 479001600);
  const auto power_of_two = (Doubles)(((Bits)rounded + 1023) << 52);
  return (low + r4 * (middle + r4 * high)) * power_of_two;
}

// Sums over the classes of several rows at once, with one row in each SIMD lane. Nothing is summed
// across lanes, so the vectors are full however few classes there are.
template <class T>
class RowGroup {
 public:
  RowGroup(const T* rows, size_t count, size_t classes) : count_(min(count, kWidth)) {
    for (size_t lane = 0; lane < kWidth; ++lane) {
      rows_[lane] = rows + min(lane, count - 1) * classes;  // Spare lanes repeat the last row.
    }
  }

  Doubles scores(size_t column) const {
    return widen([&](size_t lane) { return rows_[lane][column]; });
  }

  void update_top(Doubles scores, size_t column) {
    top_class_ = scores > top ? splat(uint64_t{column}) : top_class_;
    top = max(scores, top);
  }

  void add(Doubles weight, Doubles x) {
    weights_ += weight;
    squares_ += weight * weight;
    weighted_x_ += weight * x;
    weighted_x_squared_ += weight * x * x;
  }

  void write(RowSums* out) const {
    for (size_t i = 0; i < count_; ++i) {
      out[i] = {top_class_[i], top[i],         weights_[i],
                squares_[i],   weighted_x_[i], weighted_x_squared_[i]};
    }
  }

  Doubles top = splat(-kInfinity);

 private:
  const T* rows_[kWidth];
  size_t count_;
  Bits top_class_{};
  Doubles weights_{}, squares_{}, weighted_x_{}, weighted_x_squared_{};
};

template <class T>
void sum_logits(const T* rows, size_t count, size_t classes, double scale, RowSums* out) {
  // Classes at or below this get no weight. Any other weight can be squared without underflow.
  constexpr double kNegligible = -300;
  for (size_t first = 0; first < count; first += kWidth) {
    RowGroup<T> group(rows + first * classes, count - first, classes);
    for (size_t k = 0; k < classes; ++k) group.update_top(group.scores(k), k);
    for (size_t k = 0; k < classes; ++k) {
      // In this order of arguments, `max` passes a NaN on.
      const Doubles x = max(splat(kNegligible), (group.scores(k) - group.top) * scale);
      group.add(x == kNegligible ? Doubles{} : exp(x), x);
    }
    group.write(out + first);
  }
}

template <class T>
void sum_probabilities(const T* rows, size_t count, size_t classes, RowSums* out) {
  for (size_t first = 0; first < count; first += kWidth) {
    RowGroup<T> group(rows + first * classes, count - first, classes);
    for (size_t k = 0; k < classes; ++k) {
      const Doubles probabilities = group.scores(k);
      group.update_top(probabilities, k);
      group.add(probabilities < 0 ? splat(kNan) : probabilities, Doubles{});
    }
    group.write(out + first);
  }
}

// A sum of logarithms, kept as a product so that a sample costs one multiplication.
class LogOfProduct {
 public:
  // This many factors of at least kMinProbability cannot underflow.
  static constexpr size_t kFactors = 16;

  void multiply(Doubles factor) { product_ *= factor; }

  // Moves the product's binary exponent into a separate sum. Call it every kFactors factors.
  void normalize() {
    exponents_ += (Vec<int64_t>)((Bits)product_ >> 52) - 1023;
    product_ = (Doubles)(((Bits)product_ << 12 >> 12) | (Bits)splat(1.0));
  }

  double value() const {
    double product = 1, exponent = 0;
    for (size_t lane = 0; lane < kWidth; ++lane) {
      product *= product_[lane];
      exponent += static_cast<double>(exponents_[lane]);
    }
    return __builtin_log(product) + exponent * kLn2;
  }

 private:
  Doubles product_ = splat(1.0);
  Vec<int64_t> exponents_{};
};

// Returns the bin of each confidence, by comparing it with the nearest edge. The edges are
// k * (1 / count), as numpy.linspace rounds them. Any value gets a valid bin, even NaN.
inline Bits find_bin(Doubles confidence, UniformBins bins) {
  const auto count = static_cast<double>(bins.count);
  const Doubles clamped = min(max(confidence, splat(0.25 / count)), splat(1 - 0.25 / count));
  const Doubles rounded = clamped * count + kRounder;
  const Doubles edge = (rounded - kRounder) * (1 / count);
  const Bits bin_above_edge = (Bits)rounded - (Bits)splat(kRounder);
  const auto is_below = bins.right_closed ? clamped <= edge : clamped < edge;
  return is_below ? bin_above_edge - 1 : bin_above_edge;
}

// Adds one sample to the three sums of a cell, in a single vector addition.
inline void add_sample(CalibrationCell& cell, double confidence) {
  using Sums [[gnu::vector_size(sizeof(CalibrationCell))]] = double;
  Sums sums;
  std::memcpy(&sums, &cell, sizeof sums);
  sums += Sums{1, confidence, confidence * confidence, 0};
  std::memcpy(&cell, &sums, sizeof sums);
}

template <class T>
double bin(const T* confidence, const uint8_t* outcome, size_t count, UniformBins bins,
           CalibrationCell* cells) {
  constexpr size_t kChunk = LogOfProduct::kFactors * kWidth;
  LogOfProduct likelihood;
  Vec<int64_t> is_invalid{};

  // Reads a whole chunk, but adds only its first `size` samples to the cells.
  const auto add_chunk = [&](const T* values, const uint8_t* outcomes, size_t size) {
    uint64_t hits[kChunk], cell_indices[kChunk];
    for (size_t i = 0; i < kChunk; ++i) hits[i] = outcomes[i] != 0;
    for (size_t i = 0; i < kChunk; i += kWidth) {
      const Doubles value = widen([&](size_t lane) { return values[i + lane]; });
      const Bits hit = load(hits + i);
      is_invalid |= ~((value >= 0) & (value <= 1));
      likelihood.multiply(max(hit != 0 ? value : 1 - value, splat(kMinProbability)));
      store(cell_indices + i, (2 * find_bin(value, bins) + hit) * kCellCopies);
    }
    likelihood.normalize();
    for (size_t i = 0; i < size; ++i) {
      add_sample(cells[cell_indices[i] + i % kCellCopies], values[i]);
    }
  };

  size_t first = 0;
  for (; first + kChunk <= count; first += kChunk) {
    add_chunk(confidence + first, outcome + first, kChunk);
  }
  // The last chunk is padded with misses of confidence 0, whose loss is 0.
  T last_values[kChunk] = {};
  uint8_t last_outcomes[kChunk] = {};
  for (size_t i = first; i < count; ++i) {
    last_values[i - first] = confidence[i];
    last_outcomes[i - first] = outcome[i];
  }
  add_chunk(last_values, last_outcomes, count - first);
  if (bits(is_invalid) != 0) return kNan;
  return 0 - likelihood.value();  // Unlike negation, this never gives -0.
}

template <class T>
constexpr CalibrationKernelsFor<T> kKernels{bin<T>, sum_logits<T>, sum_probabilities<T>};

}  // namespace

const CalibrationKernels CalibrationKernels::BOXSCORE_TARGET{kKernels<float>, kKernels<double>};

}  // namespace boxscore::simd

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

// Lane `i` gets `value(i)`. All arithmetic is in double precision, whatever the input's dtype.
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

// exp(x) for x in [-700, 0], to a relative error of about 1e-15 * (1 + |x| / 10).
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

// A row a lane. Nothing is summed across lanes, so two classes cost as little a value as thousands.
template <class T>
class RowLanes {
 public:
  RowLanes(const T* rows, size_t count, size_t classes) : count_(min(count, kWidth)) {
    for (size_t lane = 0; lane < kWidth; ++lane)
      rows_[lane] = rows + min(lane, count - 1) * classes;
  }

  Doubles scores(size_t of_class) const {
    return widen([&](size_t lane) { return rows_[lane][of_class]; });
  }

  void rank(Doubles scores, size_t of_class) {
    top_class_ = scores > top ? splat(uint64_t{of_class}) : top_class_;
    top = max(scores, top);
  }

  void add(Doubles weight, Doubles x) {
    weights_ += weight;
    squares_ += weight * weight;
    first_ += weight * x;
    second_ += weight * x * x;
  }

  void write(RowSums* out) const {
    for (size_t i = 0; i < count_; ++i) {
      out[i] = {top_class_[i], top[i], weights_[i], squares_[i], first_[i], second_[i]};
    }
  }

  Doubles top = splat(-kInfinity);

 private:
  const T* rows_[kWidth];
  size_t count_;
  Bits top_class_{};
  Doubles weights_{}, squares_{}, first_{}, second_{};
};

template <class T>
void sum_logits(const T* rows, size_t count, size_t classes, double scale, RowSums* out) {
  constexpr double kNegligible = -300;  // Its weight can still be squared without underflow.
  for (size_t first = 0; first < count; first += kWidth) {
    RowLanes<T> lanes(rows + first * classes, count - first, classes);
    for (size_t k = 0; k < classes; ++k) lanes.rank(lanes.scores(k), k);
    for (size_t k = 0; k < classes; ++k) {
      const Doubles x =
          max(splat(kNegligible), (lanes.scores(k) - lanes.top) * scale);  // keeps NaN
      lanes.add(x == kNegligible ? Doubles{} : exp(x), x);
    }
    lanes.write(out + first);
  }
}

template <class T>
void sum_probabilities(const T* rows, size_t count, size_t classes, RowSums* out) {
  for (size_t first = 0; first < count; first += kWidth) {
    RowLanes<T> lanes(rows + first * classes, count - first, classes);
    for (size_t k = 0; k < classes; ++k) {
      const Doubles probabilities = lanes.scores(k);
      lanes.rank(probabilities, k);
      lanes.add(probabilities < 0 ? splat(kNan) : probabilities, Doubles{});
    }
    lanes.write(out + first);
  }
}

// A sum of logarithms, kept as a product so that a sample costs one multiplication.
class LogOfProduct {
 public:
  // This many factors of at least kLeastProbability cannot underflow.
  static constexpr size_t kFactors = 16;

  void multiply(Doubles factor) { product_ *= factor; }

  // Moves the exponents aside. Due after every kFactors factors.
  void normalise() {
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

// The edges are k * (1 / count), as numpy.linspace rounds them. The nearest one decides the bin.
// Returns `step` times the bin. Any value gets one, even NaN.
inline Bits find_bin(Doubles confidence, UniformBins bins, uint64_t step) {
  const auto count = static_cast<double>(bins.count);
  const Doubles inside = min(max(confidence, splat(0.25 / count)), splat(1 - 0.25 / count));
  const Doubles nearest = inside * count + kRounder, edge = (nearest - kRounder) * (1 / count);
  const Bits above = (Bits)nearest * step - (Bits)splat(kRounder) * step;
  // A value is at most the edge if the double before it is below the edge.
  return (Doubles)((Bits)inside - uint64_t{bins.right_closed}) < edge ? above - step : above;
}

// Adds (1, c, c, 0) * (1, 1, c, 0) to a cell, which takes one store.
inline void add_sample(uint64_t address, double c) {
  using Terms [[gnu::vector_size(sizeof(CalibrationCell))]] = double;
  using Lanes [[gnu::vector_size(sizeof(CalibrationCell))]] = int64_t;
  const auto all = (Lanes)Terms{c, c, c, c};
  const auto first = (Terms)((all & Lanes{0, -1, -1, 0}) | (Lanes)Terms{1, 0, 0, 0});
  const auto second = (Terms)((all & Lanes{0, 0, -1, 0}) | (Lanes)Terms{1, 1, 0, 0});
  void* const cell = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  Terms sums;
  std::memcpy(&sums, cell, sizeof sums);
  sums += first * second;
  std::memcpy(cell, &sums, sizeof sums);
}

template <class T>
double bin(const T* confidence, const uint8_t* outcome, size_t count, UniformBins bins,
           CalibrationCell* cells) {
  constexpr size_t kGroup = 8, kLag = 64, kRing = 2 * kLag;  // samples
  constexpr size_t kCellBytes = sizeof(CalibrationCell), kCopiesBytes = kCellCopies * kCellBytes;
  const Bits of_miss = splat<uint64_t>(reinterpret_cast<uintptr_t>(cells));
  // Picks each lane's outcome from a little-endian word of them.
  const Bits own_byte =
      from_lanes<uint64_t>([](size_t lane) { return uint64_t{0xFF} << 8 * lane; });
  LogOfProduct likelihood;
  Bits highest{};  // As bits, NaN and negative values exceed 1. Adding 0 turns -0 into 0.
  alignas(64) uint64_t addresses[kRing];  // of each sample's first cell

  const auto locate_group = [&](const T* values, const uint8_t* outcomes,
                                size_t first) __attribute__((always_inline)) {
    if (first % (LogOfProduct::kFactors * kWidth) == 0) likelihood.normalise();
    for (size_t at = 0; at < kGroup; at += kWidth) {
      const Doubles value = widen([&](size_t lane) { return values[at + lane]; });
      uint64_t bytes = 0;
      std::memcpy(&bytes, outcomes + at, kWidth);
      const auto is_hit = (splat(bytes) & own_byte) != 0;
      highest = max(highest, (Bits)(value + 0));
      likelihood.multiply(max(is_hit ? value : 1 - value, splat(kLeastProbability)));
      store(addresses + first % kRing + at,
            find_bin(value, bins, 2 * kCopiesBytes) + (is_hit ? of_miss + kCopiesBytes : of_miss));
    }
  };
  const auto add_group = [&](size_t first, size_t size) {
    for (size_t i = 0; i < size; ++i) {
      add_sample(addresses[first % kRing + i] + i % kCellCopies * kCellBytes,
                 confidence[first + i]);
    }
  };

  // Locating is a long chain of arithmetic and adding is mostly stores, so they overlap well.
  size_t located = 0, added = 0;
  for (; located + kGroup <= count; located += kGroup) {
    locate_group(confidence + located, outcome + located, located);
    if (located < kLag) continue;
    add_group(added, kGroup);
    added += kGroup;
  }
  T last_values[kGroup] = {};  // A miss of confidence 0 costs no loss.
  uint8_t last_outcomes[kGroup] = {};
  for (size_t i = located; i < count; ++i) {
    last_values[i - located] = confidence[i];
    last_outcomes[i - located] = outcome[i];
  }
  locate_group(last_values, last_outcomes, located);
  for (; added < count; added += kGroup) add_group(added, min(kGroup, count - added));
  likelihood.normalise();
  return bits(highest > (Bits)splat(1.0)) == 0 ? 0 - likelihood.value() : kNan;
}

template <class T>
constexpr CalibrationKernelsFor<T> kKernels{bin<T>, sum_logits<T>, sum_probabilities<T>};

}  // namespace

const CalibrationKernels CalibrationKernels::BOXSCORE_TARGET{kKernels<float>, kKernels<double>};

}  // namespace boxscore::simd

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

// All arithmetic is in double precision, so that the input's dtype never changes a result.
inline Doubles widen(const double* from) { return load(from); }

inline Doubles widen(const float* from) {
#if defined(__AVX512F__)  // GCC converts in two halves otherwise
  return _mm512_maskz_cvtps_pd(0xFF, _mm256_loadu_ps(from));
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
  return Doubles{from[0], from[1]};
#endif
}

// Calls `visit` on each vector of a row. Lanes past its end hold `padding`.
template <class T, class Visit>
inline void for_each_vector(const T* row, size_t size, double padding, const Visit& visit) {
  size_t at = 0;
  for (; at + kWidth <= size; at += kWidth) visit(widen(row + at));
  if (at == size) return;
  T rest[kLanes<T>];
  store(rest, load_first(row + at, size - at));
  Doubles lanes{};
  for (size_t lane = 0; lane < kWidth; ++lane) lanes[lane] = static_cast<double>(lane);
  visit(lanes < static_cast<double>(size - at) ? widen(rest) : splat(padding));
}

inline double total(Doubles vector) {
  double sum = vector[0];
  for (size_t lane = 1; lane < kWidth; ++lane) sum += vector[lane];
  return sum;
}

inline double largest(Doubles vector) {
  double top = vector[0];
  for (size_t lane = 1; lane < kWidth; ++lane) top = max(top, double{vector[lane]});
  return top;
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

template <class T>
RowSums sum_logits(const T* row, size_t classes, double scale) {
  constexpr double kNegligible = -300;  // Its weight can still be squared without underflow.
  Doubles tops = splat(-kInfinity);
  for_each_vector(row, classes, -kInfinity, [&](Doubles logits) { tops = max(tops, logits); });
  const double top = largest(tops);

  Doubles weights{}, squares{}, first{}, second{};
  for_each_vector(row, classes, -kInfinity, [&](Doubles logits) {
    const Doubles x = max(splat(kNegligible), (logits - top) * scale);  // keeps NaN
    const Doubles weight = x == kNegligible ? Doubles{} : exp(x);
    weights += weight;
    squares += weight * weight;
    first += weight * x;
    second += weight * x * x;
  });
  return {top, total(weights), total(squares), total(first), total(second)};
}

template <class T>
RowSums sum_probabilities(const T* row, size_t classes) {
  Doubles tops{}, weights{}, squares{};
  for_each_vector(row, classes, 0, [&](Doubles weight) {
    tops = max(tops, weight);
    weights += weight < 0 ? splat(kNan) : weight;
    squares += weight * weight;
  });
  return {largest(tops), total(weights), total(squares), 0, 0};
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
inline Doubles find_bin(Doubles confidence, UniformBins bins) {
  const auto count = static_cast<double>(bins.count);
  const Doubles nearest = (confidence * count + kRounder) - kRounder;
  const Doubles edge = nearest * (1 / count);
  const auto is_below = bins.right_closed ? confidence <= edge : confidence < edge;
  return min(max(is_below ? nearest - 1 : nearest, Doubles{}), splat(count - 1));  // NaN gives 0
}

template <class T>
double bin(const T* confidence, const uint8_t* outcome, size_t count, UniformBins bins,
           CalibrationCell* cells) {
  using Cell [[gnu::vector_size(sizeof(CalibrationCell))]] = double;
  constexpr size_t kChunk = LogOfProduct::kFactors * kWidth;
  LogOfProduct likelihood;
  Vec<int64_t> is_valid = ~Vec<int64_t>{};
  uint8_t outcome_bits = 0;

  for (size_t first = 0; first < count; first += kChunk) {
    const size_t size = min(kChunk, count - first);
    uint64_t hits[kChunk], places[kChunk];
    for (size_t i = 0; i < size; ++i) {
      outcome_bits |= outcome[first + i];
      hits[i] = outcome[first + i] & 1;
    }
    for (size_t i = size; i % kWidth != 0; ++i) hits[i] = 0;

    size_t at = 0;
    for_each_vector(confidence + first, size, 0, [&](Doubles value) {
      const Bits hit = load(hits + at);
      is_valid &= (value >= 0) & (value <= 1);
      likelihood.multiply(max(hit != 0 ? value : 1 - value, splat(kLeastProbability)));
      const auto index = (Bits)(find_bin(value, bins) + kRounder) - (Bits)splat(kRounder);
      store(places + at, (2 * index + hit) * kCellCopies);
      at += kWidth;
    });
    likelihood.normalise();

#pragma GCC unroll 4
    for (size_t i = 0; i < size; ++i) {
      const double value = confidence[first + i];
      CalibrationCell* place = cells + places[i] + i % kCellCopies;
      Cell cell;
      std::memcpy(&cell, place, sizeof cell);
      cell += Cell{1, value, value, value} * Cell{1, 1, value, value};
      std::memcpy(place, &cell, sizeof cell);
    }
  }
  return bits(~is_valid) == 0 && outcome_bits <= 1 ? 0 - likelihood.value() : kNan;
}

template <class T>
constexpr CalibrationKernelsFor<T> kKernels{bin<T>, sum_logits<T>, sum_probabilities<T>};

}  // namespace

const CalibrationKernels CalibrationKernels::BOXSCORE_TARGET{kKernels<float>, kKernels<double>};

}  // namespace boxscore::simd

#include "counting/neighbors.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "base/parallel.hpp"
#include "simd/dispatch.hpp"
#include "simd/feature_kernels.hpp"

namespace boxscore::counting {
namespace {

// A thread takes this many centers at a time, and screens this many pairs at a time.
constexpr size_t kTile = 128;
constexpr size_t kPairsPerThread = 1'000'000;

// A pair of samples, with bounds on their squared distance.
struct Pair {
  size_t center, other;
  double low, high;
};

// The squared distances between two blocks of samples.
template <class T>
class Distances {
 public:
  Distances(const Samples<T>& centers, const Samples<T>& others, Products products)
      : centers_(centers), others_(others), products_(products) {
    for (const double norm : others.norms) other_terms_.push_back(screening_term(norm, 0));
  }

  double exact(const Pair& pair) const {
    const simd::FeatureKernelsFor<T>& kernels = kernels_;
    return kernels.squared_distance(centers_.row(pair.center), others_.row(pair.other),
                                    centers_.dimensions);
  }

  // Calls `run(first, last, worker)` in parallel, for tiles of centers.
  template <class Run>
  void for_each_tile(const Run& run) const {
    parallel_blocks(centers_.size(), kTile, workers_, run);
  }

  size_t workers() const { return workers_; }

  // Calls `visit(pair)` for each pair of a tile whose squared distance may be below
  // `limit_of(center)`. A visit may lower that limit. Products are read in the order of memory.
  template <class LimitOf, class Visit>
  void for_each_close_pair(size_t first, size_t last, const LimitOf& limit_of,
                           const Visit& visit) const {
    const auto center_term = [&](size_t center) {
      return screening_term(centers_.norms[center], limit_of(center));
    };
    uint32_t indices[kTile];
    const auto screen = [&](size_t center, size_t other, const float* terms, float term,
                            size_t count) {
      const float* products = &products_.at(center, other);
      return std::span(indices, kernels_.find_at_least(products, terms, term, count, indices));
    };

    if (products_.is_by_column) {
      float center_terms[kTile];
      for (size_t at = 0; at < last - first; ++at) center_terms[at] = center_term(first + at);
      for (size_t other = 0; other < others_.size(); ++other) {
        const auto close = screen(first, other, center_terms, other_terms_[other], last - first);
        for (const size_t at : close) visit(estimate(first + at, other));
      }
      return;
    }
    for (size_t center = first; center < last; ++center) {
      for (size_t left = 0; left < others_.size(); left += kTile) {
        const size_t count = std::min(kTile, others_.size() - left);
        const auto close = screen(center, left, &other_terms_[left], center_term(center), count);
        for (const size_t at : close) visit(estimate(center, left + at));
      }
    }
  }

 private:
  // This is twice the most that a float32 dot product can be off, in any order of summation. The 16
  // allows for rounding the features and the screening terms to float32, and the distances to T.
  double error_of(double norm) const {
    return static_cast<double>(centers_.dimensions + 16) * (norm * FLT_EPSILON + FLT_MIN);
  }

  Pair estimate(size_t center, size_t other) const {
    const double norms = centers_.norms[center] + others_.norms[other];
    const double squared = norms - 2.0 * products_.at(center, other);
    return {center, other, squared - error_of(norms), squared + error_of(norms)};
  }

  // Solving `low <= limit` for the product leaves a sum of one such term for each sample.
  float screening_term(double norm, double limit) const {
    return static_cast<float>((norm - error_of(norm) - limit) / 2);
  }

  const simd::FeatureKernels& kernels_ = simd::kernels<simd::FeatureKernels>();
  Samples<T> centers_, others_;
  Products products_;
  size_t workers_ = workers_for(centers_.size() * others_.size(), kPairsPerThread);
  Buffer<float> other_terms_;
};

// Puts a value into a rising list in place of the last one, if it is less than that.
void keep_least(std::span<double> least, double value) {
  if (value >= least.back()) return;
  least.back() = value;
  const auto last = least.end() - 1;
  std::rotate(std::upper_bound(least.begin(), last, value), last, least.end());
}

}  // namespace

// Most pairs that are among the nearest when they are met are displaced later. So a pair is only
// measured after the upper bounds of all the others have failed to displace it.
template <class T>
void update_nearest(const Samples<T>& centers, const Samples<T>& others, Products products,
                    size_t count, std::span<double> nearest) {
  const Distances<T> distances(centers, others, products);
  Buffer<double> upper_bounds(nearest.begin(), nearest.end());
  const auto limit_of = [&](size_t center) { return upper_bounds[(center + 1) * count - 1]; };
  distances.for_each_tile([&](size_t first, size_t last, size_t /*worker*/) {
    Buffer<Pair> candidates;
    distances.for_each_close_pair(first, last, limit_of, [&](const Pair& pair) {
      if (std::max(pair.low, 0.0) >= limit_of(pair.center)) return;
      keep_least(std::span(upper_bounds).subspan(pair.center * count, count), pair.high);
      candidates.push_back(pair);
    });
    for (const Pair& pair : candidates) {
      const std::span least = nearest.subspan(pair.center * count, count);
      if (std::max(pair.low, 0.0) < std::min(limit_of(pair.center), least.back())) {
        keep_least(least, distances.exact(pair));
      }
    }
  });
}

template <class T>
BallCounts count_inside(const Samples<T>& centers, const Samples<T>& others, Products products,
                        std::span<const T> radii) {
  const Distances<T> distances(centers, others, products);
  const auto limit_of = [&](size_t center) { return std::pow(double{radii[center]}, 2); };
  const auto is_inside = [&](const Pair& pair) {
    if (std::max(pair.low, 0.0) >= limit_of(pair.center)) return false;
    if (pair.high < limit_of(pair.center)) return true;
    return std::sqrt(static_cast<T>(distances.exact(pair))) < radii[pair.center];
  };

  BallCounts counts{Buffer<int64_t>(centers.size(), 0), Buffer<int64_t>(others.size(), 0)};
  std::vector<Buffer<int64_t>> balls_by_worker(distances.workers(), counts.balls_by_other);
  distances.for_each_tile([&](size_t first, size_t last, size_t worker) {
    distances.for_each_close_pair(first, last, limit_of, [&](const Pair& pair) {
      if (!is_inside(pair)) return;
      ++counts.others_by_ball[pair.center];
      ++balls_by_worker[worker][pair.other];
    });
  });
  for (const Buffer<int64_t>& balls : balls_by_worker) {
    for (size_t other = 0; other < balls.size(); ++other) {
      counts.balls_by_other[other] += balls[other];
    }
  }
  return counts;
}

template void update_nearest(const Samples<float>&, const Samples<float>&, Products, size_t,
                             std::span<double>);
template void update_nearest(const Samples<double>&, const Samples<double>&, Products, size_t,
                             std::span<double>);
template BallCounts count_inside(const Samples<float>&, const Samples<float>&, Products,
                                 std::span<const float>);
template BallCounts count_inside(const Samples<double>&, const Samples<double>&, Products,
                                 std::span<const double>);

}  // namespace boxscore::counting

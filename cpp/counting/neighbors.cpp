#include "counting/neighbors.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "base/parallel.hpp"
#include "simd/dispatch.hpp"
#include "simd/feature_kernels.hpp"

namespace boxscore::counting {
namespace {

// A tile of products stays in the cache, whether they are stored by row or by column.
constexpr size_t kTileRows = 64, kTileColumns = 128;
constexpr size_t kPairsPerThread = 100'000;

// Bounds on a squared distance.
struct Estimate {
  double low, high;
};

// Calls `visit(center, other, estimate)` for every pair. Only one thread sees a given center.
template <class T, class Visit>
void for_each_pair(const Samples<T>& centers, const Samples<T>& others, Products products,
                   const Visit& visit) {
  // This is twice the most that a float32 dot product can be off, in any order of summation. The 16
  // allows for the rounding of the features to float32, and of the distances to T.
  const auto terms = static_cast<double>(centers.dimensions + 16);
  const double relative_error = terms * FLT_EPSILON;
  const double underflow = terms * FLT_MIN;

  const size_t workers = workers_for(centers.size() * others.size(), kPairsPerThread);
  parallel_blocks(centers.size(), kTileRows, workers, [&](size_t top, size_t bottom, size_t) {
    for (size_t left = 0; left < others.size(); left += kTileColumns) {
      const size_t right = std::min(left + kTileColumns, others.size());
      for (size_t center = top; center < bottom; ++center) {
        for (size_t other = left; other < right; ++other) {
          const double norms = centers.norms[center] + others.norms[other];
          const double squared = norms - 2.0 * products.at(center, other);
          const double error = norms * relative_error + underflow;
          visit(center, other, Estimate{squared - error, squared + error});
        }
      }
    }
  });
}

template <class T>
auto squared_distance_kernel() {
  const simd::FeatureKernelsFor<T>& kernels = simd::kernels<simd::FeatureKernels>();
  return kernels.squared_distance;
}

}  // namespace

template <class T>
void update_nearest(const Samples<T>& centers, const Samples<T>& others, Products products,
                    size_t count, std::span<double> nearest) {
  const auto squared_distance = squared_distance_kernel<T>();
  for_each_pair(centers, others, products, [&](size_t center, size_t other, Estimate estimate) {
    double* const least = &nearest[center * count];
    double& farthest = least[count - 1];
    if (estimate.low >= farthest || farthest == 0) return;
    const double exact =
        squared_distance(centers.row(center), others.row(other), centers.dimensions);
    if (exact >= farthest) return;
    farthest = exact;
    std::rotate(std::upper_bound(least, &farthest, exact), &farthest, least + count);
  });
}

template <class T>
void find_inside(const Samples<T>& centers, const Samples<T>& others, Products products,
                 std::span<const T> radii, std::span<bool> is_inside) {
  const auto squared_distance = squared_distance_kernel<T>();
  for_each_pair(centers, others, products, [&](size_t center, size_t other, Estimate estimate) {
    const double radius = radii[center];
    bool inside = estimate.high < radius * radius;
    if (!inside && estimate.low < radius * radius) {
      const double exact =
          squared_distance(centers.row(center), others.row(other), centers.dimensions);
      inside = std::sqrt(static_cast<T>(exact)) < radius;
    }
    is_inside[center * others.size() + other] = inside;
  });
}

template void update_nearest(const Samples<float>&, const Samples<float>&, Products, size_t,
                             std::span<double>);
template void update_nearest(const Samples<double>&, const Samples<double>&, Products, size_t,
                             std::span<double>);
template void find_inside(const Samples<float>&, const Samples<float>&, Products,
                          std::span<const float>, std::span<bool>);
template void find_inside(const Samples<double>&, const Samples<double>&, Products,
                          std::span<const double>, std::span<bool>);

}  // namespace boxscore::counting

#include "detection/steps.hpp"

#include <stdexcept>

#include "base/parallel.hpp"

namespace boxscore::detection {
namespace {

constexpr size_t kSamplesPerThread = size_t{1} << 15;

// Calls `visit(value, begin, end)` for each stretch of the grid over which a function is constant.
template <class Visit>
void for_each_stretch(const Steps& steps, size_t function, std::span<const double> grid,
                      const Visit& visit) {
  if (function >= steps.beyond.size()) throw std::out_of_range("no such step function");
  const size_t first = steps.starts[function], last = steps.starts[function + 1];
  if (last > steps.recall.size()) throw std::out_of_range("no such step");
  size_t end = 0;
  for (size_t step = first; step < last; ++step) {
    const size_t begin = end;
    while (end < grid.size() && grid[end] <= steps.recall[step]) ++end;
    visit(steps.values[step], begin, end);
  }
  visit(steps.beyond[function], end, grid.size());
}

}  // namespace

Buffer<double> sample_steps(const Steps& steps, std::span<const int64_t> chosen, size_t width,
                            std::span<const double> grid) {
  Buffer<double> samples(chosen.size() * grid.size());
  parallel_blocks(chosen.size(), std::max(width, kSamplesPerThread / (grid.size() + 1)),
                  workers_for(samples.size(), kSamplesPerThread),
                  [&](size_t begin, size_t end, size_t /*worker*/) {
                    for (size_t i = begin; i < end; ++i) {
                      double* out = samples.data() + i / width * width * grid.size() + i % width;
                      for_each_stretch(steps, chosen[i], grid,
                                       [&](double value, size_t from, size_t to) {
                                         for (size_t at = from; at < to; ++at)
                                           out[at * width] = value;
                                       });
                    }
                  });
  return samples;
}

Buffer<double> mean_steps(const Steps& steps, std::span<const double> grid) {
  Buffer<double> means(steps.beyond.size());
  const auto average_block = [&](size_t begin, size_t end, size_t /*worker*/) {
    for (size_t function = begin; function < end; ++function) {
      double sum = 0;
      for_each_stretch(steps, function, grid, [&](double value, size_t from, size_t to) {
        sum += value * static_cast<double>(to - from);
      });
      means[function] = sum / static_cast<double>(grid.size());
    }
  };
  const size_t block = kSamplesPerThread / (grid.size() + 1) + 1;
  parallel_blocks(means.size(), block, workers_for(means.size(), block), average_block);
  return means;
}

}  // namespace boxscore::detection

#include "detection/steps.hpp"

#include <stdexcept>

#include "base/parallel.hpp"

namespace boxscore::detection {
namespace {

void sample_one(const Steps& steps, size_t function, std::span<const double> grid, double* out,
                size_t stride) {
  if (function >= steps.beyond.size()) throw std::out_of_range("no such step function");
  const size_t first = steps.starts[function], end = steps.starts[function + 1];
  if (end > steps.recall.size()) throw std::out_of_range("no such step");
  size_t at = 0;
  for (size_t step = first; step < end; ++step) {
    const double recall = steps.recall[step], value = steps.values[step];
    for (; at < grid.size() && grid[at] <= recall; ++at) out[at * stride] = value;
  }
  const double beyond = steps.beyond[function];
  for (; at < grid.size(); ++at) out[at * stride] = beyond;
}

}  // namespace

Buffer<double> sample_steps(const Steps& steps, std::span<const int64_t> chosen, size_t width,
                            std::span<const double> grid) {
  constexpr size_t kSamplesPerThread = size_t{1} << 17;
  Buffer<double> samples(chosen.size() * grid.size());
  parallel_blocks(chosen.size(), std::max(width, kSamplesPerThread / (grid.size() + 1)),
                  workers_for(samples.size(), kSamplesPerThread),
                  [&](size_t begin, size_t end, size_t /*worker*/) {
                    for (size_t i = begin; i < end; ++i) {
                      double* out = samples.data() + i / width * width * grid.size() + i % width;
                      sample_one(steps, chosen[i], grid, out, width);
                    }
                  });
  return samples;
}

}  // namespace boxscore::detection

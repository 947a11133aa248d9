// Step functions of recall, such as the envelope of a precision-recall curve.
#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.hpp"

namespace boxscore::detection {

// Function i has the steps [starts[i], starts[i + 1]), by rising recall. A step holds its value up
// to and including its recall, and after the last the function is beyond[i].
struct Steps {
  std::span<const int64_t> starts;
  std::span<const double> recall, values, beyond;
};

// Samples the functions `chosen`, a matrix with rows of `width`, at each recall of a rising `grid`.
// Returns [row][recall][column]. Throws std::out_of_range for a function that is not there.
Buffer<double> sample_steps(const Steps& steps, std::span<const int64_t> chosen, size_t width,
                            std::span<const double> grid);

// Returns the mean of each function's samples on `grid`, without storing the samples.
Buffer<double> mean_steps(const Steps& steps, std::span<const double> grid);

}  // namespace boxscore::detection

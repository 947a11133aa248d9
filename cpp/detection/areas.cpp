#include "detection/areas.hpp"

#include <atomic>
#include <cmath>

#include "base/pages.hpp"
#include "base/parallel.hpp"

namespace boxscore::detection {
namespace {

constexpr size_t kBoxesPerTask = size_t{1} << 15;

// `x * 0` is NaN for an infinity or a NaN, and 0 otherwise.
double zero_if_finite(std::span<const double> box) {
  return (box[0] * 0 + box[1] * 0) + (box[2] * 0 + box[3] * 0);
}

}  // namespace

Buffer<double> measure_boxes(Coordinates boxes) {
  Buffer<double> areas(boxes.size() / 4);
  const size_t workers = workers_for(areas.size(), kBoxesPerTask);
  parallel_blocks(areas.size(), kBoxesPerTask, workers, [&](size_t begin, size_t end, size_t) {
    prefault(areas.data() + begin, (end - begin) * sizeof(double));
    for (size_t row = begin; row < end; ++row) {
      std::array<double, 4> room;
      const std::span box = boxes.read(4 * row, room);
      areas[row] = box_area(box) + zero_if_finite(box);
    }
  });
  return areas;
}

bool are_proper_boxes(Coordinates boxes) {
  const size_t count = boxes.size() / 4;
  std::atomic<bool> are_proper = true;
  const size_t workers = workers_for(count, kBoxesPerTask);
  parallel_blocks(count, kBoxesPerTask, workers, [&](size_t begin, size_t end, size_t) {
    for (size_t row = begin; row < end; ++row) {
      std::array<double, 4> room;
      const std::span box = boxes.scaled().read(4 * row, room);
      if (box[2] < 0 || box[3] < 0 || std::isnan(zero_if_finite(box))) are_proper = false;
    }
  });
  return are_proper;
}

}  // namespace boxscore::detection

// The areas of detections. Those of boxes are computed when they are read, and take no memory.
#pragma once

#include <array>
#include <span>

#include "base/buffer.hpp"
#include "io/columns/coordinates.hpp"

namespace boxscore::detection {

// Returns the area of a box as x, y, width and height. One with a negative side is empty.
inline double box_area(std::span<const double> box) {
  return box[2] < 0 || box[3] < 0 ? 0 : box[2] * box[3];
}

// Returns the area of each box, or NaN for one with a number that is not finite.
Buffer<double> measure_boxes(Coordinates boxes);

// Returns whether all boxes are finite, and none has a negative side.
bool are_proper_boxes(Coordinates boxes);

class Areas {
 public:
  // `values` holds each area or, if `are_boxes`, each box.
  Areas(Coordinates values, bool are_boxes) : values_(values), are_boxes_(are_boxes) {}

  size_t size() const { return values_.size() / width(); }

  double operator[](size_t row) const {
    std::array<double, 4> room;
    if (are_boxes_) return box_area(values_.read(4 * row, room));
    return values_.read(row, std::span(room).first(1))[0];
  }

  void prefetch(size_t row) const {
    prefetch_after(values_.data(), row * width() * values_.item_bytes());
  }

 private:
  size_t width() const { return are_boxes_ ? 4 : 1; }

  Coordinates values_;
  bool are_boxes_;
};

}  // namespace boxscore::detection

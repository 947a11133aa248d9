#include "masks/boundary.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "masks/merge.hpp"

namespace boxscore::geometry {

BoundaryTracer::BoundaryTracer(double dilation_ratio) : dilation_ratio_(dilation_ratio) {
  if (!std::isfinite(dilation_ratio) || dilation_ratio < 0) {
    throw_input_error("dilation_ratio must be a finite number of at least 0, got ", dilation_ratio);
  }
}

void BoundaryTracer::append_runs(Runs mask, MaskSize size, Buffer<uint32_t>& runs) {
  if (size.width > kMostColumns) {
    throw_input_error("a boundary needs a mask at most ", kMostColumns, " pixels wide, got ",
                      size.width);
  }
  const int64_t height = size.height, band = band_width(size);
  strokes_.clear();
  for_each_stroke(mask, size.height, [&](uint32_t column, uint32_t top, uint32_t bottom) {
    const int64_t start = column * height + top;
    const bool goes_on = top > 0 && !strokes_.empty() && strokes_.back().end == start;
    if (!goes_on) strokes_.emplace_back().start = start;
    strokes_.back().end = column * height + bottom;
  });
  erode(band, height);

  // Each stroke of the core is a hole in one stroke of the mask.
  const size_t first = runs.size();
  runs.resize(first + 2 * (strokes_.size() + core_.size()));
  uint32_t* change = runs.data() + first;
  auto hole = core_.begin();
  for (const Stroke& stroke : strokes_) {
    *change++ = stroke.start;
    for (; hole != core_.end() && hole->start < stroke.end; ++hole) {
      *change++ = hole->start;
      *change++ = hole->end;
    }
    *change++ = stroke.end;
  }
  changes_to_runs(runs, first, size);
}

// Halves round to even, as in the authors' Python. That matters: 2% of the diagonal of 375 x 500 is
// 12.5.
int64_t BoundaryTracer::band_width(MaskSize size) const {
  const double height = size.height, width = size.width;
  const double band = std::nearbyint(dilation_ratio_ * std::sqrt(height * height + width * width));
  return static_cast<int64_t>(std::max(1.0, std::min({band, height, width})));
}

// Leaves in `core_` the middles of the squares of side 2 * band + 1 that lie wholly in the mask.
// Each pass keeps what is also set further left, and so doubles the columns that a stroke answers
// for.
void BoundaryTracer::erode(int64_t band, int64_t height) {
  core_.resize(strokes_.size());
  size_t count = 0;
  for (const Stroke& stroke : strokes_) {
    core_[count] = {stroke.start + band, stroke.end - band};
    count += stroke.end - stroke.start > 2 * band;
  }
  core_.resize(count);

  const int64_t side = 2 * band + 1;
  for (int64_t columns = 1; columns < side; columns *= 2) {
    intersect_with_shifted(std::min(columns, side - columns) * height);
  }
  for (Stroke& stroke : core_) stroke = {stroke.start - band * height, stroke.end - band * height};
}

void BoundaryTracer::intersect_with_shifted(int64_t shift) {
  next_core_.resize(2 * core_.size());
  size_t count = 0;
  const Stroke* left = core_.data();
  for (const Stroke stroke : core_) {
    // The shift is at least a column, so both searches stop at `stroke` itself at the latest.
    const int64_t start = stroke.start - shift, end = stroke.end - shift;
    while (left->end <= start) ++left;
    for (const Stroke* other = left; other->start < end; ++other) {
      next_core_[count++] = {std::max(start, other->start) + shift,
                             std::min(end, other->end) + shift};
    }
  }
  next_core_.resize(count);
  core_.swap(next_core_);
}

}  // namespace boxscore::geometry

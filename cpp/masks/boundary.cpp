#include "masks/boundary.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "masks/merge.hpp"

namespace boxscore::masks {

BoundaryTracer::BoundaryTracer(double dilation_ratio) : dilation_ratio_(dilation_ratio) {
  if (!std::isfinite(dilation_ratio) || dilation_ratio < 0) {
    throw_input_error("dilation_ratio must be a finite number of at least 0, got ", dilation_ratio);
  }
}

void BoundaryTracer::append_runs(Runs mask, MaskSize size, Buffer<uint32_t>& runs) {
  if (size.width > kMaxColumns) {
    throw_input_error("a boundary needs a mask at most ", kMaxColumns, " pixels wide, got ",
                      size.width);
  }
  const int64_t height = size.height, band = band_width(size);
  segments_.clear();
  for_each_column_run(mask, size.height, [&](uint32_t column, uint32_t top, uint32_t bottom) {
    const int64_t start = column * height + top;
    const bool continues_last = top > 0 && !segments_.empty() && segments_.back().end == start;
    if (!continues_last) segments_.emplace_back().start = start;
    segments_.back().end = column * height + bottom;
  });
  erode(band, height);

  // The band is the mask minus its erosion. Each eroded segment is a hole in one of the mask's.
  const size_t first = runs.size();
  runs.resize(first + 2 * (segments_.size() + eroded_.size()));
  uint32_t* change = runs.data() + first;
  auto hole = eroded_.begin();
  for (const Segment& segment : segments_) {
    *change++ = segment.start;
    for (; hole != eroded_.end() && hole->start < segment.end; ++hole) {
      *change++ = hole->start;
      *change++ = hole->end;
    }
    *change++ = segment.end;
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

// Sets `eroded_` to the centers of the squares of side 2 * band + 1 that lie wholly in the mask.
// Shortening the segments erodes vertically. To erode horizontally, each pass intersects the result
// with a copy shifted to the right, which doubles the width that has been tested.
void BoundaryTracer::erode(int64_t band, int64_t height) {
  eroded_.resize(segments_.size());
  size_t count = 0;
  for (const Segment& segment : segments_) {
    eroded_[count] = {segment.start + band, segment.end - band};
    count += segment.end - segment.start > 2 * band;
  }
  eroded_.resize(count);

  const int64_t side = 2 * band + 1;
  for (int64_t columns = 1; columns < side; columns *= 2) {
    intersect_with_shifted(std::min(columns, side - columns) * height);
  }
  for (Segment& segment : eroded_)
    segment = {segment.start - band * height, segment.end - band * height};
}

void BoundaryTracer::intersect_with_shifted(int64_t shift) {
  next_eroded_.resize(2 * eroded_.size());
  size_t count = 0;
  const Segment* left = eroded_.data();
  for (const Segment segment : eroded_) {
    // The shift is at least a column, so both searches stop at `segment` itself at the latest.
    const int64_t start = segment.start - shift, end = segment.end - shift;
    while (left->end <= start) ++left;
    for (const Segment* other = left; other->start < end; ++other) {
      next_eroded_[count++] = {std::max(start, other->start) + shift,
                               std::min(end, other->end) + shift};
    }
  }
  next_eroded_.resize(count);
  eroded_.swap(next_eroded_);
}

}  // namespace boxscore::masks

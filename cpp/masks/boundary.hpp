// The boundary band of a mask, for Boundary IoU (Cheng et al., 2021).
#pragma once

#include "masks/rle.hpp"

namespace boxscore::geometry {

// Holds scratch memory: keep one for each thread.
class BoundaryTracer {
 public:
  // One run can stand for any number of columns, and each of those takes memory here.
  static constexpr uint32_t kMostColumns = 1U << 24;

  // The band is `dilation_ratio` of the image's diagonal wide, rounded, and at least one pixel.
  // Refuses a ratio that is negative or not finite.
  explicit BoundaryTracer(double dilation_ratio);

  // Appends the pixels of `mask` that have background or the outside of the image within the band's
  // width, along both axes. The band has the mask's bounding box.
  void append_runs(Runs mask, MaskSize size, Buffer<uint32_t>& runs);

 private:
  // Positions in the order of runs, within one column.
  struct Stroke {
    int64_t start, end;
  };

  int64_t band_width(MaskSize size) const;
  void erode(int64_t band, int64_t height);
  void intersect_with_shifted(int64_t shift);

  double dilation_ratio_;
  Buffer<Stroke> strokes_, core_, next_core_;
};

}  // namespace boxscore::geometry

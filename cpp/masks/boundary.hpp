// The boundary band of a mask, for Boundary IoU (Cheng et al., 2021).
#pragma once

#include "masks/rle.hpp"

namespace boxscore::masks {

// It reuses its scratch memory, so each thread needs its own.
class BoundaryTracer {
 public:
  // One run can span any number of columns, and each of those takes memory here.
  static constexpr uint32_t kMaxColumns = 1U << 24;

  // The band is `dilation_ratio` of the image's diagonal wide, rounded, and at least one pixel.
  // Throws for a ratio that is negative or not finite.
  explicit BoundaryTracer(double dilation_ratio);

  // Appends the pixels of `mask` that have background or the outside of the image within the band's
  // width, along both axes. The band has the mask's bounding box.
  void append_runs(Runs mask, MaskSize size, Buffer<uint32_t>& runs);

 private:
  // A foreground run within one column. Its ends are column-major pixel indices.
  struct Segment {
    int64_t start, end;
  };

  int64_t band_width(MaskSize size) const;
  void erode(int64_t band, int64_t height);
  void intersect_with_shifted(int64_t shift);

  double dilation_ratio_;
  Buffer<Segment> segments_, eroded_, next_eroded_;
};

}  // namespace boxscore::masks

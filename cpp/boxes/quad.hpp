// Quadrilaterals of any shape, and the area that two share.
#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include "simd/quad_kernels.hpp"

namespace boxscore::boxes {

using simd::Outline;

// The region that four corners enclose, prepared for overlap tests. Coordinates must be finite.
struct Quad {
  // Takes x1, y1, ..., x4, y4, in either winding, convex or not. If two edges cross, the region is
  // the two triangles that they enclose. Corners on one line enclose nothing.
  static Quad from_corners(const double* corners);

  // Takes a rectangle rotated about its center, from the x axis towards the y axis. It is empty if
  // a size is not positive.
  static Quad from_rotated(double cx, double cy, double width, double height, double radians);

  double x1, y1, x2, y2;  // The upright box around it.
  double area;

  std::array<Outline, 2> outlines;  // One, or two triangles if edges cross.
  size_t outline_count;
};

// Returns exactly 0 for shapes that are apart or only touch, and exactly the smaller area if one
// contains the other. It compares the bounds first, so callers need not.
double intersection_area(const Quad& a, const Quad& b);

// Removes rounding noise from the kernel's area for two shapes whose bounds meet. The kernel sums
// terms as large as the bounds, which cancel. An area within their rounding error of zero, or of
// the smaller shape's area, is returned as exactly that.
inline double without_noise(double shared, const Quad& a, const Quad& b) {
  const double width = std::min(a.x2, b.x2) - std::max(a.x1, b.x1);
  const double height = std::min(a.y2, b.y2) - std::max(a.y1, b.y1);
  const double noise = 8 * std::numeric_limits<double>::epsilon() *
                       (width * (std::max(a.y2, b.y2) - std::min(a.y1, b.y1)) +
                        height * (std::max(a.x2, b.x2) - std::min(a.x1, b.x1)));
  const double smaller = std::min(a.area, b.area), margin = std::min(noise, smaller / 2);
  if (shared >= smaller - margin) return smaller;
  // A branch here would often be mispredicted. Adding zero turns -0.0 into 0.0.
  return shared * static_cast<double>(shared > margin) + 0.0;
}

// Returns the IoU of two shapes that share this area, or 0 if their union is empty.
inline double iou_given(double shared, const Quad& a, const Quad& b) {
  return shared / std::max((a.area + b.area) - shared, std::numeric_limits<double>::min());
}

inline double iou(const Quad& a, const Quad& b) { return iou_given(intersection_area(a, b), a, b); }

}  // namespace boxscore::boxes

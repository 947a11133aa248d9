// Quadrilaterals of any shape, and the area that two share.
#pragma once

#include <array>

namespace boxscore::geometry {

// Four corners in order, wound from the x axis towards the y axis. A triangle repeats a corner.
struct Outline {
  std::array<double, 4> x, y;
};

// The region that four corners enclose, prepared for overlap tests. Coordinates must be finite.
struct Quad {
  // From x1, y1, ..., x4, y4, in either winding, convex or not. Where two sides cross, the region
  // is the two triangles that they enclose. Corners on one line enclose nothing.
  static Quad from_corners(const double* corners);

  // A rectangle turned about its centre, from the x axis towards the y axis. It is empty if a size
  // is not positive.
  static Quad from_rotated(double cx, double cy, double width, double height, double radians);

  double x1, y1, x2, y2;  // The upright box around it.
  double area;

  // The outlines are measured from a point nearby, so a small shape far out keeps its digits.
  double origin_x, origin_y;
  std::array<Outline, 2> outlines;
  int outline_count;
};

// Exactly 0 for shapes that are apart or only touch, and exactly the smaller area where one holds
// the other. It compares the bounds first, so callers need not.
double intersection_area(const Quad& a, const Quad& b);

// 0 where the union is empty.
inline double iou(const Quad& a, const Quad& b) {
  const double shared = intersection_area(a, b);
  return shared > 0 ? shared / ((a.area + b.area) - shared) : 0;
}

}  // namespace boxscore::geometry

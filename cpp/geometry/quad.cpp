#include "geometry/quad.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "simd/dispatch.hpp"
#include "simd/quad_kernels.hpp"

namespace boxscore::geometry {
namespace {

struct Point {
  double x, y;
};

// Twice the signed area of a triangle.
double turn(Point a, Point b, Point c) {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

bool have_opposite_signs(double a, double b) { return (a < 0 && b > 0) || (a > 0 && b < 0); }

// The sides must not cross.
void add_outline(Quad& quad, Point a, Point b, Point c, Point d) {
  const double area = (turn(a, b, c) + turn(a, c, d)) / 2;
  if (area < 0) std::swap(b, d);
  quad.outlines[quad.outline_count++] = {{a.x, b.x, c.x, d.x}, {a.y, b.y, c.y, d.y}};
  quad.area += std::abs(area);
}

// If the side from a to b crosses that from c to d, adds the triangles that meet there.
bool add_bow_tie(Quad& quad, Point a, Point b, Point c, Point d) {
  const double from = turn(c, d, a), to = turn(c, d, b);
  if (!have_opposite_signs(from, to) || !have_opposite_signs(turn(a, b, c), turn(a, b, d))) {
    return false;
  }
  const double along = from / (from - to);
  const Point knot{a.x + along * (b.x - a.x), a.y + along * (b.y - a.y)};
  add_outline(quad, knot, b, c, c);
  add_outline(quad, knot, d, a, a);
  return true;
}

}  // namespace

Quad Quad::from_corners(const double* corners) {
  Quad quad{};
  quad.x1 = std::min({corners[0], corners[2], corners[4], corners[6]});
  quad.y1 = std::min({corners[1], corners[3], corners[5], corners[7]});
  quad.x2 = std::max({corners[0], corners[2], corners[4], corners[6]});
  quad.y2 = std::max({corners[1], corners[3], corners[5], corners[7]});
  quad.origin_x = quad.x1;
  quad.origin_y = quad.y1;
  const auto corner = [&](size_t at) {
    return Point{corners[2 * at] - quad.origin_x, corners[2 * at + 1] - quad.origin_y};
  };
  const Point a = corner(0), b = corner(1), c = corner(2), d = corner(3);
  if (!add_bow_tie(quad, a, b, c, d) && !add_bow_tie(quad, b, c, d, a)) {
    add_outline(quad, a, b, c, d);
  }
  return quad;
}

Quad Quad::from_rotated(double cx, double cy, double width, double height, double radians) {
  const double cos = std::cos(radians), sin = std::sin(radians);
  const Point u{width / 2 * cos, width / 2 * sin}, v{-height / 2 * sin, height / 2 * cos};
  const Point reach{std::abs(u.x) + std::abs(v.x), std::abs(u.y) + std::abs(v.y)};
  const Outline outline{{-u.x - v.x, u.x - v.x, u.x + v.x, v.x - u.x},
                        {-u.y - v.y, u.y - v.y, u.y + v.y, v.y - u.y}};
  return {.x1 = cx - reach.x,
          .y1 = cy - reach.y,
          .x2 = cx + reach.x,
          .y2 = cy + reach.y,
          .area = std::max(width, 0.0) * std::max(height, 0.0),
          .origin_x = cx,
          .origin_y = cy,
          .outlines = {outline},
          .outline_count = 1};
}

double intersection_area(const Quad& a, const Quad& b) {
  const double width = std::min(a.x2, b.x2) - std::max(a.x1, b.x1);
  const double height = std::min(a.y2, b.y2) - std::max(a.y1, b.y1);
  const double smaller = std::min(a.area, b.area);
  if (width < 0 || height < 0 || smaller == 0) return 0;

  const auto shared_area = simd::kernels<simd::QuadKernels>().shared_area;
  double shared = 0;
  for (int i = 0; i < a.outline_count; ++i) {
    for (int j = 0; j < b.outline_count; ++j) {
      const Outline &p = a.outlines[i], &q = b.outlines[j];
      shared += shared_area(p.x.data(), p.y.data(), q.x.data(), q.y.data(), b.origin_x - a.origin_x,
                            b.origin_y - a.origin_y);
    }
  }

  // The terms of the sum are as large as the bounds, and cancel. What lies within their rounding
  // error of nothing, or of the whole smaller shape, is that.
  const double noise = 8 * std::numeric_limits<double>::epsilon() *
                       (width * (std::max(a.y2, b.y2) - std::min(a.y1, b.y1)) +
                        height * (std::max(a.x2, b.x2) - std::min(a.x1, b.x1)));
  if (shared > smaller / 2) return smaller - shared > noise ? shared : smaller;
  return shared > noise ? shared : 0;
}

}  // namespace boxscore::geometry

#include "boxes/quad.hpp"

#include <algorithm>
#include <cmath>

#include "simd/dispatch.hpp"

namespace boxscore::boxes {
namespace {

struct Point {
  double x, y;
};

// Returns twice the signed area of a triangle.
double cross_product(Point a, Point b, Point c) {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

bool have_opposite_signs(double a, double b) { return (a < 0 && b > 0) || (a > 0 && b < 0); }

// Adds an outline whose edges do not cross. The points are relative to the corner of the bounds.
void add_outline(Quad& quad, Point a, Point b, Point c, Point d) {
  const double area = (cross_product(a, b, c) + cross_product(a, c, d)) / 2;
  if (area < 0) std::swap(b, d);
  quad.outlines[quad.outline_count++] = {
      {a.x, b.x, c.x, d.x}, {a.y, b.y, c.y, d.y}, quad.x1, quad.y1};
  quad.area += std::abs(area);
}

// If the edge from a to b crosses that from c to d, adds the two triangles that meet there.
// Returns whether they cross.
bool add_bow_tie(Quad& quad, Point a, Point b, Point c, Point d) {
  const double from = cross_product(c, d, a), to = cross_product(c, d, b);
  if (!have_opposite_signs(from, to) ||
      !have_opposite_signs(cross_product(a, b, c), cross_product(a, b, d))) {
    return false;
  }
  const double along = from / (from - to);
  const Point crossing{a.x + along * (b.x - a.x), a.y + along * (b.y - a.y)};
  add_outline(quad, crossing, b, c, c);
  add_outline(quad, crossing, d, a, a);
  return true;
}

}  // namespace

Quad Quad::from_corners(const double* corners) {
  Quad quad{};
  quad.x1 = std::min({corners[0], corners[2], corners[4], corners[6]});
  quad.y1 = std::min({corners[1], corners[3], corners[5], corners[7]});
  quad.x2 = std::max({corners[0], corners[2], corners[4], corners[6]});
  quad.y2 = std::max({corners[1], corners[3], corners[5], corners[7]});
  const auto corner = [&](size_t at) {
    return Point{corners[2 * at] - quad.x1, corners[2 * at + 1] - quad.y1};
  };
  const Point a = corner(0), b = corner(1), c = corner(2), d = corner(3);
  if (!add_bow_tie(quad, a, b, c, d) && !add_bow_tie(quad, b, c, d, a)) {
    add_outline(quad, a, b, c, d);
  }
  return quad;
}

Quad Quad::from_rotated(double cx, double cy, double width, double height, double radians) {
  const double cos = std::cos(radians), sin = std::sin(radians);
  // u and v lead from the center along half of the width and half of the height.
  const Point u{width / 2 * cos, width / 2 * sin}, v{-height / 2 * sin, height / 2 * cos};
  const Point half_bounds{std::abs(u.x) + std::abs(v.x), std::abs(u.y) + std::abs(v.y)};
  const Outline outline{{-u.x - v.x, u.x - v.x, u.x + v.x, v.x - u.x},
                        {-u.y - v.y, u.y - v.y, u.y + v.y, v.y - u.y},
                        cx,
                        cy};
  return {.x1 = cx - half_bounds.x,
          .y1 = cy - half_bounds.y,
          .x2 = cx + half_bounds.x,
          .y2 = cy + half_bounds.y,
          .area = std::max(width, 0.0) * std::max(height, 0.0),
          .outlines = {outline},
          .outline_count = 1};
}

double intersection_area(const Quad& a, const Quad& b) {
  if (a.x2 < b.x1 || b.x2 < a.x1 || a.y2 < b.y1 || b.y2 < a.y1) return 0;
  const std::array others{&b.outlines[0], &b.outlines[1]};
  double shared = 0;
  for (size_t at = 0; at < a.outline_count; ++at) {
    std::array<double, 2> areas{};
    simd::kernels<simd::QuadKernels>().shared_areas(a.outlines[at], others.data(), b.outline_count,
                                                    areas.data());
    shared += areas[0] + areas[1];
  }
  return without_noise(shared, a, b);
}

}  // namespace boxscore::boxes

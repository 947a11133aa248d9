// A polygon is a signed sum of the regions under its sides, with the sign of each side's direction
// along x. Multiplying out two such sums leaves, for the area that the polygons share,
//
//   -1/2 * (sum over pairs of sides of sign * sign * the area between the two sides).
//
// Unlike clipping, this never asks on which side of a line a corner lies: it is continuous in the
// corners, so shared sides and corners are no special case, and it has no branches.
#include "simd/quad_kernels.hpp"

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {

using V = Vec<double>;
constexpr size_t kWidth = kLanes<double>;

// Sides, one a lane.
struct Sides {
  V x, y, left, right, slope, sign;
};

// `side_of` says which side of the outline each lane takes.
template <class SideOf>
[[gnu::always_inline]] inline Sides sides(const double* xs, const double* ys, double shift_x,
                                          double shift_y, SideOf side_of) {
  const auto corners = [&](const double* values, size_t step) {
    return from_lanes<double>([&](size_t lane) { return values[(side_of(lane) + step) % 4]; });
  };
  const V x = corners(xs, 0) + shift_x, next_x = corners(xs, 1) + shift_x;
  const V y = corners(ys, 0) + shift_y, next_y = corners(ys, 1) + shift_y;
  const V run = next_x - x, rise = next_y - y;
  // A side this steep has no area under it, and its slope could overflow.
  const V slope = abs(run) > 1e-30 * abs(rise) ? rise / run : V{};
  return {x, y, min(x, next_x), max(x, next_x), slope, run < 0 ? splat(-1.0) : splat(1.0)};
}

// Twice the area between two sides, over the stretch of x that both span, times their signs.
[[gnu::always_inline]] inline V signed_gap(const Sides& a, const Sides& b) {
  const V left = max(a.left, b.left), right = min(a.right, b.right);
  const auto gap = [&](V x) { return (a.y - b.y) + (a.slope * (x - a.x) - b.slope * (x - b.x)); };
  const V first = gap(left), last = gap(right);
  const V ends = abs(first) + abs(last), product = first * last;
  // Sides that cross enclose two triangles, which is less than the trapezium.
  const V heights = ends + (product < 0 ? (product + product) / ends : V{});
  return max(right - left, V{}) * (a.sign * b.sign) * heights;
}

double shared_area(const double* a_x, const double* a_y, const double* b_x, const double* b_y,
                   double shift_x, double shift_y) {
  double gaps[16];
#pragma GCC unroll 8
  for (size_t pair = 0; pair < 16; pair += kWidth) {
    const Sides a = sides(a_x, a_y, 0, 0, [=](size_t lane) { return (pair + lane) / 4; });
    const Sides b = sides(b_x, b_y, shift_x, shift_y, [=](size_t lane) { return pair + lane; });
    store(gaps + pair, signed_gap(a, b));
  }
  // Halving adds in the same order at every vector width.
#pragma GCC unroll 4
  for (size_t half = 8; half > 0; half /= 2) {
    for (size_t at = 0; at < half; ++at) gaps[at] += gaps[at + half];
  }
  return gaps[0] / -4;
}

}  // namespace

const QuadKernels QuadKernels::BOXSCORE_TARGET{simd::shared_area};

}  // namespace boxscore::simd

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

// Measured from the origin of `frame`. `side_of` says which side each lane takes.
template <class SideOf>
[[gnu::always_inline]] inline Sides sides(const Outline& outline, const Outline& frame,
                                          SideOf side_of) {
  const auto corners = [&](const double* values, size_t step) {
    return from_lanes<double>([&](size_t lane) { return values[(side_of(lane) + step) % 4]; });
  };
  const double shift_x = outline.origin_x - frame.origin_x;
  const double shift_y = outline.origin_y - frame.origin_y;
  const V x = corners(outline.x, 0) + shift_x, next_x = corners(outline.x, 1) + shift_x;
  const V y = corners(outline.y, 0) + shift_y, next_y = corners(outline.y, 1) + shift_y;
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

void shared_areas(const Outline& outline, const Outline* const* others, size_t count, double* out) {
  constexpr size_t kPairs = 16;
  Sides own[kPairs / kWidth];
#pragma GCC unroll 8
  for (size_t pair = 0; pair < kPairs; pair += kWidth) {
    own[pair / kWidth] = sides(outline, outline, [=](size_t lane) { return (pair + lane) / 4; });
  }
  for (size_t other = 0; other < count; ++other) {
    double gaps[kPairs];
#pragma GCC unroll 8
    for (size_t pair = 0; pair < kPairs; pair += kWidth) {
      const Sides theirs = sides(*others[other], outline, [=](size_t lane) { return pair + lane; });
      store(gaps + pair, signed_gap(own[pair / kWidth], theirs));
    }
    // Halving adds in the same order at every vector width.
#pragma GCC unroll 4
    for (size_t half = kPairs / 2; half > 0; half /= 2) {
      for (size_t at = 0; at < half; ++at) gaps[at] += gaps[at + half];
    }
    out[other] = gaps[0] / -4;
  }
}

}  // namespace

const QuadKernels QuadKernels::BOXSCORE_TARGET{simd::shared_areas};

}  // namespace boxscore::simd

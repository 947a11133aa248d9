// A polygon is a signed sum of the regions under its edges, with the sign of each edge's direction
// along x. Multiplying out two such sums leaves, for the area that the polygons share,
//
//   -1/2 * (sum over pairs of edges of sign * sign * the area between the two edges).
//
// Unlike clipping, this never asks on which side of a line a corner lies: it is continuous in the
// corners, so shared edges and corners are no special case, and it has no branches.
#include "simd/quad_kernels.hpp"

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {

using V = Vec<double>;
constexpr size_t kWidth = kLanes<double>;

// One edge in each lane.
struct Edges {
  V x, y, left, right, slope, sign;
};

// Loads edge `edge_of(lane)` of `outline` into each lane, relative to the origin of `frame`.
template <class EdgeOf>
[[gnu::always_inline]] inline Edges edges(const Outline& outline, const Outline& frame,
                                          EdgeOf edge_of) {
  const auto corners = [&](const double* values, size_t step) {
    return from_lanes<double>([&](size_t lane) { return values[(edge_of(lane) + step) % 4]; });
  };
  const double shift_x = outline.origin_x - frame.origin_x;
  const double shift_y = outline.origin_y - frame.origin_y;
  const V x = corners(outline.x, 0) + shift_x, next_x = corners(outline.x, 1) + shift_x;
  const V y = corners(outline.y, 0) + shift_y, next_y = corners(outline.y, 1) + shift_y;
  const V run = next_x - x, rise = next_y - y;
  // An edge this steep has no area under it, and its slope could overflow.
  const V slope = abs(run) > 1e-30 * abs(rise) ? rise / run : V{};
  return {x, y, min(x, next_x), max(x, next_x), slope, run < 0 ? splat(-1.0) : splat(1.0)};
}

// Returns twice the area between two edges, over the range of x that both span, times their signs.
[[gnu::always_inline]] inline V signed_gap(const Edges& a, const Edges& b) {
  const V left = max(a.left, b.left), right = min(a.right, b.right);
  const auto gap = [&](V x) { return (a.y - b.y) + (a.slope * (x - a.x) - b.slope * (x - b.x)); };
  const V first = gap(left), last = gap(right);
  const V ends = abs(first) + abs(last), product = first * last;
  // Edges that cross enclose two triangles, which is less than the trapezium.
  const V heights = ends + (product < 0 ? (product + product) / ends : V{});
  return max(right - left, V{}) * (a.sign * b.sign) * heights;
}

void shared_areas(const Outline& outline, const Outline* const* others, size_t count, double* out) {
  constexpr size_t kPairs = 16;
  Edges own_edges[kPairs / kWidth];
#pragma GCC unroll 8
  for (size_t pair = 0; pair < kPairs; pair += kWidth) {
    own_edges[pair / kWidth] =
        edges(outline, outline, [=](size_t lane) { return (pair + lane) / 4; });
  }
  for (size_t other = 0; other < count; ++other) {
    double gaps[kPairs];
#pragma GCC unroll 8
    for (size_t pair = 0; pair < kPairs; pair += kWidth) {
      const Edges other_edges =
          edges(*others[other], outline, [=](size_t lane) { return pair + lane; });
      store(gaps + pair, signed_gap(own_edges[pair / kWidth], other_edges));
    }
    // Adding the upper half to the lower gives the same order of sums at every vector width.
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

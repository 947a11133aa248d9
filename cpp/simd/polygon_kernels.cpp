// Most edges cross only a few columns. So each is given a whole step of columns and both formulas,
// which costs less than the branches on its length and direction that the CPU would mispredict.
#include "simd/polygon_kernels.hpp"

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {

using Doubles = Vec<double>;

// Adding this rounds a number below 2^51 to a whole one, which then fills the low bits.
constexpr double kRounder = 0x1.8p52;

inline Doubles nearest_whole(Doubles value) { return (value + kRounder) - kRounder; }

// pycocotools rounds negative values differently, but those all lie above the first pixel.
inline Doubles round_half_up(Doubles value) {
  const Doubles shifted = value + 0.5, nearest = nearest_whole(shifted);
  return nearest > shifted ? nearest - 1 : nearest;
}

// pycocotools walks an edge along its longer axis, from the lower end.
struct Edge {
  explicit Edge(const Vertex* ends) {
    const double width = __builtin_fabs(ends[1].x - ends[0].x);
    const double height = __builtin_fabs(ends[1].y - ends[0].y);
    const bool is_steep = width < height;
    const bool is_reversed =
        (is_steep & (ends[0].y > ends[1].y)) | (!is_steep & (ends[0].x > ends[1].x));
    x = splat(ends[is_reversed].x);
    y = splat(ends[is_reversed].y);
    dx = ends[!is_reversed].x - x;
    dy = ends[!is_reversed].y - y;
    y_per_x = dy / dx;
    x_per_y = dx / dy;
  }

  // Returns the lesser y of the step between `left` and `left + 1`.
  Doubles y_at(Doubles left) const {
    const Doubles shallow = round_half_up(y + y_per_x * (left - (dy < 0 ? x - 1 : x)));
    // On a steep edge, find the grid point nearest to the true crossing. The step that crosses the
    // column either starts or ends there.
    const Doubles nearest = nearest_whole((left + 0.5 - x) * y_per_x);
    const Doubles y_if_right = dx > 0 ? y - 1 : y, y_if_left = dx > 0 ? y : y - 1;
    const auto is_right = x + x_per_y * nearest + 0.5 >= left + 1;
    const Doubles steep = is_right ? y_if_right + nearest : y_if_left + nearest;
    return abs(dx) < abs(dy) ? steep : shallow;
  }

  Doubles x, y, dx, dy, y_per_x, x_per_y;
};

void cross_columns(const Vertex* vertices, size_t count, uint32_t height, Crossing* out) {
  constexpr size_t kStep = kLanes<double> < 4 ? kLanes<double> : PolygonKernels::kPadding;
  const Doubles lanes = from_lanes<double>([](size_t lane) { return static_cast<double>(lane); });
  const Doubles top = splat(-2.0), bottom = splat(kFine * static_cast<double>(height) - 2);
  for (const Vertex* ends = vertices; ends + 1 < vertices + count; ++ends) {
    const Edge edge(ends);
    const size_t first = min(ends[0].column, ends[1].column);
    const size_t crossings = max(ends[0].column, ends[1].column) - first;
    size_t done = 0;
    do {
      for (size_t at = 0; at < kStep; at += kLanes<double>, done += kLanes<double>) {
        const Doubles column = static_cast<double>(static_cast<int64_t>(first + done)) + lanes;
        const Doubles y = min(max(edge.y_at(kFine * column + 2), top), bottom);
        // Rounding y / 5 counts the pixels whose middles lie above y.
        const Doubles pixel = (y * (1.0 / kFine) + kRounder) + column * static_cast<double>(height);
        const auto both = ((Vec<uint64_t>)pixel & UINT32_MAX) | (Vec<uint64_t>)(column + kRounder)
                                                                    << 32;
        std::memcpy(out + done, &both, sizeof both);
      }
    } while (done < crossings);
    out += crossings;
  }
}

}  // namespace

const PolygonKernels PolygonKernels::BOXSCORE_TARGET{simd::cross_columns};

}  // namespace boxscore::simd

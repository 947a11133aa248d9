// The kernel that finds where the edges of a polygon cross the columns of pixels.
#pragma once

#include <cstddef>
#include <cstdint>

namespace boxscore::simd {

// Polygons are drawn on a grid with this many points in a pixel. The middle of pixel i lies between
// the points 5i + 2 and 5i + 3.
constexpr int64_t kFine = 5;

// A point of the fine grid. An edge crosses the middle of each pixel column from the `column` of
// one end up to that of the other.
struct Vertex {
  double x, y;
  uint32_t column;
};

struct Crossing {
  uint32_t pixel;  // The first below the edge, counted column by column.
  uint32_t column;
};

struct PolygonKernels {
  static constexpr size_t kPadding = 8;

  // Writes the crossings of the edges between `count` consecutive vertices, with pycocotools'
  // rounding. `out` has room for `kPadding` more.
  void (*cross_columns)(const Vertex* vertices, size_t count, uint32_t height, Crossing* out);

  static const PolygonKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

// Polygons to masks, pixel for pixel as pycocotools draws them.
#pragma once

#include "masks/rle.hpp"
#include "simd/polygon_kernels.hpp"

namespace boxscore::masks {

// It reuses its scratch memory, so each thread needs its own.
class PolygonRasterizer {
 public:
  static constexpr double kFarthestCoordinate = 1e12;
  // How often the edges of one polygon may cross a pixel column. This bounds time and memory.
  static constexpr size_t kMaxCrossings = size_t{1} << 25;

  // Appends the union of the parts. Part i is x, y, x, y, ... in
  // coordinates[offsets[i], offsets[i + 1]); like pycocotools, this drops an odd last number. Fewer
  // than three vertices cover nothing. Throws for a polygon without parts or past the limits above,
  // and for parts that are clearly single points or rows of pixels.
  void append_runs(const double* coordinates, std::span<const size_t> offsets, MaskSize size,
                   Buffer<uint32_t>& runs);

 private:
  void append_part(std::span<const double> part, MaskSize size, Buffer<uint32_t>& runs);
  void round_vertices(std::span<const double> part, MaskSize size);
  size_t count_crossings();
  void trace_edges(size_t count, uint32_t height, uint32_t* pixels);

  Buffer<simd::Vertex> vertices_;  // The first is repeated at the end.
  Buffer<simd::Crossing> traced_;  // Edge by edge.
  Buffer<uint32_t> slots_;  // For each column from `left_` on, the index of its next crossing.
  uint32_t left_ = 0;
  size_t crossings_ = 0;
};

}  // namespace boxscore::masks

#include <cmath>

#include "base/parallel.hpp"
#include "boxes/quad.hpp"
#include "detection/geometries.hpp"

namespace boxscore::detection {
namespace {

using boxes::Quad;

Quad quad_at(const RotatedShapes& shapes, size_t row) {
  const double* shape = &shapes.values[shapes.width * row];
  if (shapes.width == 8) return Quad::from_corners(shape);
  return Quad::from_rotated(shape[0], shape[1], shape[2], shape[3], shape[4]);
}

class RotatedOverlaps final : public Overlaps {
 public:
  RotatedOverlaps(const RotatedShapes& objects, std::span<const bool> is_crowd,
                  const RotatedShapes& detections)
      : objects_(objects), detections_(detections), is_crowd_(is_crowd) {}

 private:
  void prepare(std::span<const uint32_t> objects) override {
    rows_ = objects;
    quads_.clear();
    bounds_.clear();
    for (const uint32_t row : objects) {
      const Quad& quad = quads_.emplace_back(quad_at(objects_, row));
      bounds_.push_back({quad.x1, quad.y1, quad.x2, quad.y2});
    }
  }

  size_t compare(uint32_t detection, std::span<const uint32_t> among, double threshold,
                 Candidate* out) override {
    const Quad quad = quad_at(detections_, detection);
    size_t found = 0;
    for (const uint32_t i : among) {
      const auto [x1, y1, x2, y2] = bounds_[i];
      const double shorter_side = std::min(std::min(x2, quad.x2) - std::max(x1, quad.x1),
                                           std::min(y2, quad.y2) - std::max(y1, quad.y1));
      const double overlap = shorter_side > 0 ? overlap_with(quad, i) : 0;
      if (overlap >= threshold) out[found++] = {i, overlap};
    }
    return found;
  }

  Reach object_reach(uint32_t i, double /*threshold*/) const override {
    return {bounds_of(quads_[i]), !is_crowd_[rows_[i]]};
  }

  Reach detection_reach(uint32_t detection, double /*threshold*/) const override {
    return {bounds_of(quad_at(detections_, detection)), /*is_iou=*/true};
  }

  static boxes::Bounds<double> bounds_of(const Quad& quad) {
    return {quad.x1, quad.y1, quad.x2, quad.y2, quad.area};
  }

  double overlap_with(const Quad& detection, size_t i) const {
    if (!is_crowd_[rows_[i]]) return boxes::iou(detection, quads_[i]);
    const double shared = boxes::intersection_area(detection, quads_[i]);
    return shared > 0 ? shared / detection.area : 0;
  }

  RotatedShapes objects_, detections_;
  std::span<const bool> is_crowd_;
  std::span<const uint32_t> rows_;
  std::vector<Quad> quads_;
  // Apart from the quads, so that a scan stays in cache.
  std::vector<std::array<double, 4>> bounds_;
};

}  // namespace

Geometry rotated_geometry(const RotatedShapes& objects, std::span<const bool> is_crowd,
                          const RotatedShapes& detections) {
  return {{objects.values, objects.width}, {detections.values, detections.width}, 200, [=] {
            return std::make_unique<RotatedOverlaps>(objects, is_crowd, detections);
          }};
}

Buffer<double> measure_rotated(const RotatedShapes& shapes) {
  constexpr size_t kBlock = size_t{1} << 13;
  Buffer<double> areas(shapes.size());
  parallel_blocks(areas.size(), kBlock, workers_for(areas.size(), kBlock),
                  [&](size_t begin, size_t end, size_t) {
                    for (size_t row = begin; row < end; ++row)
                      areas[row] = quad_at(shapes, row).area;
                  });
  return areas;
}

}  // namespace boxscore::detection

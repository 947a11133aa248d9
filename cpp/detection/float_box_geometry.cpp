// Box IoU with the rounding of float32, which decides a match when IoU lies on a threshold.
#include <algorithm>
#include <cmath>

#include "detection/geometries.hpp"

namespace boxscore::detection {
namespace {

struct FloatBox {
  FloatBox(std::span<const double> boxes, size_t row) {
    const double* box = &boxes[4 * row];
    x1 = narrowed(box[0]);
    y1 = narrowed(box[1]);
    x2 = narrowed(box[0] + std::max(box[2], 0.0));
    y2 = narrowed(box[1] + std::max(box[3], 0.0));
  }

  // The bound keeps areas finite.
  static float narrowed(double value) { return static_cast<float>(std::clamp(value, -1e18, 1e18)); }
  float area() const { return (x2 - x1) * (y2 - y1); }

  float x1, y1, x2, y2;
};

float float_iou(const FloatBox& object, const FloatBox& detection) {
  const float width = std::min(object.x2, detection.x2) - std::max(object.x1, detection.x1);
  const float height = std::min(object.y2, detection.y2) - std::max(object.y1, detection.y1);
  const float shared = std::max(width, 0.0F) * std::max(height, 0.0F);
  return shared / (object.area() + detection.area() - shared + 1e-7F);
}

// Returns the largest double that rounds to `iou`. It meets a threshold just when `iou` meets that
// threshold rounded to float32.
double widened(float iou) {
  if (iou <= 0 || iou >= 1) return iou;
  return (double{iou} + double{std::nextafter(iou, 2.0F)}) / 2;
}

// Lets the exact geometry find the objects that come close, and measures those again.
class FloatBoxOverlaps final : public Overlaps {
 public:
  FloatBoxOverlaps(std::unique_ptr<Overlaps> exact, std::span<const double> objects,
                   std::span<const bool> is_crowd, std::span<const double> detections)
      : exact_(std::move(exact)), objects_(objects), detections_(detections), is_crowd_(is_crowd) {}

  void load(std::span<const uint32_t> objects) override {
    rows_ = objects;
    exact_->load(objects);
  }

  size_t find(uint32_t detection, double threshold, Candidate* out) override {
    constexpr double kClose = 0.9;
    size_t found = 0;
    for (Candidate candidate : std::span(out, exact_->find(detection, kClose * threshold, out))) {
      const uint32_t row = rows_[candidate.object];
      if (!is_crowd_[row]) {
        candidate.overlap = widened(float_iou({objects_, row}, {detections_, detection}));
      }
      if (candidate.overlap >= threshold) out[found++] = candidate;
    }
    return found;
  }

 private:
  std::unique_ptr<Overlaps> exact_;
  std::span<const double> objects_, detections_;
  std::span<const bool> is_crowd_;
  std::span<const uint32_t> rows_;
};

}  // namespace

Geometry float_box_geometry(std::span<const double> objects, std::span<const bool> is_crowd,
                            std::span<const double> detections) {
  Geometry geometry = box_geometry(objects, is_crowd, detections, false);
  geometry.make_overlaps = [=, make_exact = geometry.make_overlaps] {
    return std::make_unique<FloatBoxOverlaps>(make_exact(), objects, is_crowd, detections);
  };
  return geometry;
}

}  // namespace boxscore::detection

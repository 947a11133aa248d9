// Box IoU with the rounding of float32, which decides a match when IoU lies on a threshold.
#include <algorithm>
#include <cmath>
#include <vector>

#include "detection/geometries.hpp"

namespace boxscore::detection {
namespace {

struct FloatBox {
  FloatBox(const Coordinates& boxes, size_t row) {
    std::array<double, 4> room;
    const std::span<const double> box = boxes.read(4 * row, room);
    x1 = narrowed(box[0]);
    y1 = narrowed(box[1]);
    x2 = narrowed(box[0] + std::max(box[2], 0.0));
    y2 = narrowed(box[1] + std::max(box[3], 0.0));
  }

  // The bound keeps areas finite.
  static float narrowed(double value) { return static_cast<float>(std::clamp(value, -1e18, 1e18)); }
  float area() const { return (x2 - x1) * (y2 - y1); }
  Reach reach() const { return {{x1, y1, x2, y2, area()}}; }

  float x1, y1, x2, y2;
};

// Returns the length that two intervals share. Clamping the difference at 0 would compile to a
// branch, which is often mispredicted.
float shared_length(float start1, float end1, float start2, float end2) {
  const float start = std::max(start1, start2);
  return std::max(std::min(end1, end2), start) - start;
}

float float_iou(const FloatBox& object, const FloatBox& detection, bool is_crowd) {
  const float shared = shared_length(object.x1, object.x2, detection.x1, detection.x2) *
                       shared_length(object.y1, object.y2, detection.y1, detection.y2);
  const float whole = is_crowd ? detection.area() : object.area() + detection.area() - shared;
  return shared / (whole + 1e-7F);
}

// Returns the largest double that rounds to `iou`. It meets a threshold just when `iou` meets that
// threshold rounded to float32.
double widened(float iou) {
  if (iou <= 0 || iou >= 1) return iou;
  return (double{iou} + double{std::nextafter(iou, 2.0F)}) / 2;
}

class FloatBoxOverlaps final : public Overlaps {
 public:
  FloatBoxOverlaps(const Coordinates& objects, std::span<const bool> is_crowd,
                   const Coordinates& detections)
      : objects_(objects), detections_(detections), is_crowd_(is_crowd) {}

 private:
  void prepare(std::span<const uint32_t> objects) override {
    rows_ = objects;
    boxes_.clear();
    for (const uint32_t row : objects) boxes_.emplace_back(objects_, row);
  }

  size_t compare(uint32_t detection, std::span<const uint32_t> among, double threshold,
                 Candidate* out) override {
    const FloatBox box(detections_, detection);
    size_t found = 0;
    for (const uint32_t i : among) {
      const float iou = float_iou(boxes_[i], box, is_crowd_[rows_[i]]);
      if (iou >= static_cast<float>(threshold)) out[found++] = {i, widened(iou)};
    }
    return found;
  }

  Reach object_reach(uint32_t i, double /*threshold*/) const override { return boxes_[i].reach(); }

  Reach detection_reach(uint32_t detection, double /*threshold*/) const override {
    return FloatBox(detections_, detection).reach();
  }

  Coordinates objects_, detections_;
  std::span<const bool> is_crowd_;
  std::span<const uint32_t> rows_;
  std::vector<FloatBox> boxes_;
};

}  // namespace

Geometry float_box_geometry(const Coordinates& objects, std::span<const bool> is_crowd,
                            const Coordinates& detections) {
  return {{objects, 4}, {detections, 4}, 20, [=] {
            return std::make_unique<FloatBoxOverlaps>(objects, is_crowd, detections);
          }};
}

}  // namespace boxscore::detection

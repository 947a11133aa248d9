#include <array>

#include "detection/geometries.hpp"
#include "simd/dispatch.hpp"

namespace boxscore::detection {
namespace {

using simd::BoxBlock;

class BoxOverlaps final : public Overlaps {
 public:
  BoxOverlaps(Coordinates objects, std::span<const bool> is_crowd, Coordinates detections,
              double extra)
      : objects_(objects), is_crowd_(is_crowd), detections_(detections), extra_(extra) {}

 private:
  using Box = boxes::Bounds<double>;

  void prepare(std::span<const uint32_t> objects) override {
    boxes_.clear();
    for (const uint32_t row : objects) boxes_.push_back({box_at(objects_, row), !is_crowd_[row]});
    has_all_in_blocks_ = false;
  }

  size_t compare(uint32_t detection, std::span<const uint32_t> among, double threshold,
                 Candidate* out) override {
    const bool is_all = among.size() == boxes_.size();
    if (!(is_all && has_all_in_blocks_)) fill_blocks(among);
    has_all_in_blocks_ = is_all;
    return kernels_.box_candidates(box_at(detections_, detection), blocks_.data(), among.data(),
                                   among.size(), threshold, out);
  }

  Reach object_reach(uint32_t i, double /*threshold*/) const override {
    return {boxes_[i].bounds, boxes_[i].is_iou && keeps_area(boxes_[i].bounds)};
  }

  Reach detection_reach(uint32_t detection, double /*threshold*/) const override {
    const Box box = box_at(detections_, detection);
    return {box, keeps_area(box)};
  }

  // The corners of a tiny box far from the origin can round outward. It then shares more than its
  // area with another, and what pycocotools computes is no longer an IoU.
  static bool keeps_area(const Box& box) {
    return (box.x2 - box.x1) * (box.y2 - box.y1) <= 1.01 * box.area;
  }

  void fill_blocks(std::span<const uint32_t> among) {
    if (blocks_.size() * BoxBlock::kSize < among.size())
      blocks_.resize(among.size() / BoxBlock::kSize + 1);
    for (size_t i = 0; i < among.size(); ++i) {
      const auto& [box, is_iou] = boxes_[among[i]];
      BoxBlock& block = blocks_[i / BoxBlock::kSize];
      const size_t at = i % BoxBlock::kSize;
      block.x1[at] = box.x1;
      block.y1[at] = box.y1;
      block.x2[at] = box.x2;
      block.y2[at] = box.y2;
      block.area[at] = box.area;
      block.is_crowd[at] = is_iou ? 0 : 1;
    }
  }

  Box box_at(const Coordinates& boxes, size_t row) const {
    std::array<double, 4> room;
    const std::span box = boxes.read(4 * row, room);
    const double width = box[2] < 0 ? 0 : box[2] + extra_;
    const double height = box[3] < 0 ? 0 : box[3] + extra_;
    return {box[0], box[1], box[0] + width, box[1] + height, width * height};
  }

  const simd::CandidateKernels& kernels_ = simd::kernels<simd::CandidateKernels>();
  Coordinates objects_;
  std::span<const bool> is_crowd_;
  Coordinates detections_;
  double extra_;
  Buffer<Reach> boxes_;
  std::vector<BoxBlock> blocks_;  // The objects of the last comparison.
  bool has_all_in_blocks_ = false;
};

}  // namespace

Geometry box_geometry(Coordinates objects, std::span<const bool> is_crowd, Coordinates detections,
                      bool inclusive_pixels) {
  return {{objects, 4}, {detections, 4}, 20, [=] {
            return std::make_unique<BoxOverlaps>(objects, is_crowd, detections,
                                                 inclusive_pixels ? 1 : 0);
          }};
}

}  // namespace boxscore::detection

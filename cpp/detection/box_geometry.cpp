#include <algorithm>
#include <array>
#include <atomic>

#include "base/parallel.hpp"
#include "detection/geometries.hpp"
#include "simd/dispatch.hpp"

namespace boxscore::detection {
namespace {

using simd::BoxBlock;

class BoxOverlaps final : public Overlaps {
 public:
  BoxOverlaps(std::span<const double> objects, std::span<const bool> is_crowd,
              std::span<const double> detections, double extra)
      : objects_(objects), is_crowd_(is_crowd), detections_(detections), extra_(extra) {}

  void load(std::span<const uint32_t> objects) override {
    count_ = objects.size();
    if (blocks_.size() * BoxBlock::kSize < count_) blocks_.resize(count_ / BoxBlock::kSize + 1);
    for (size_t i = 0; i < count_; ++i) {
      const auto [x1, y1, x2, y2, area] = corners_and_area(objects_, objects[i]);
      BoxBlock& block = blocks_[i / BoxBlock::kSize];
      const size_t at = i % BoxBlock::kSize;
      block.x1[at] = x1;
      block.y1[at] = y1;
      block.x2[at] = x2;
      block.y2[at] = y2;
      block.area[at] = area;
      block.is_crowd[at] = is_crowd_[objects[i]] ? 1 : 0;
    }
  }

  size_t find(uint32_t detection, double threshold, Candidate* out) override {
    const std::array box = corners_and_area(detections_, detection);
    return kernels_.box_candidates(box.data(), blocks_.data(), count_, threshold, out);
  }

 private:
  std::array<double, 5> corners_and_area(std::span<const double> boxes, size_t row) const {
    const double* box = &boxes[4 * row];
    const double width = box[2] < 0 ? 0 : box[2] + extra_;
    const double height = box[3] < 0 ? 0 : box[3] + extra_;
    return {box[0], box[1], box[0] + width, box[1] + height, width * height};
  }

  const simd::CandidateKernels& kernels_ = simd::kernels<simd::CandidateKernels>();
  std::span<const double> objects_;
  std::span<const bool> is_crowd_;
  std::span<const double> detections_;
  double extra_;
  std::vector<BoxBlock> blocks_;
  size_t count_ = 0;
};

}  // namespace

Geometry box_geometry(std::span<const double> objects, std::span<const bool> is_crowd,
                      std::span<const double> detections, bool inclusive_pixels) {
  return {{objects, 4}, {detections, 4}, 20, [=] {
            return std::make_unique<BoxOverlaps>(objects, is_crowd, detections,
                                                 inclusive_pixels ? 1 : 0);
          }};
}

BoxSizes measure_boxes(std::span<const double> boxes) {
  constexpr size_t kBlock = size_t{1} << 16;
  const size_t count = boxes.size() / 4;
  Buffer<double> areas(count);
  std::atomic<size_t> all_negative = 0;
  parallel_blocks(count, kBlock, workers_for(count, kBlock), [&](size_t begin, size_t end, size_t) {
    size_t negative = 0;
    for (size_t row = begin; row < end; ++row) {
      const double* box = &boxes[4 * row];
      const double zero_if_finite = (box[0] * 0 + box[1] * 0) + (box[2] * 0 + box[3] * 0);
      const bool is_negative = std::min(box[2], box[3]) < 0;
      areas[row] = (is_negative ? 0 : box[2] * box[3]) + zero_if_finite;
      negative += is_negative ? 1 : 0;
    }
    all_negative += negative;
  });
  return {std::move(areas), all_negative};
}

}  // namespace boxscore::detection

#include "geometry/coco_boxes.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "errors.hpp"
#include "parallel.hpp"
#include "simd/candidate_kernels.hpp"
#include "simd/dispatch.hpp"

namespace boxscore {
namespace {

using simd::BoxBlock;

std::array<double, 5> corners_and_area(const double* xywh) {
  return {xywh[0], xywh[1], xywh[0] + xywh[2], xywh[1] + xywh[3], xywh[2] * xywh[3]};
}

void check_finite(std::span<const double> boxes, const char* name) {
  for (size_t at = 0; at < boxes.size(); ++at) {
    if (!std::isfinite(boxes[at])) refuse(name, "[", at / 4, "] must be finite, got ", boxes[at]);
  }
}

}  // namespace

Buffer<double> coco_box_overlaps(std::span<const double> detections_xywh,
                                 std::span<const double> objects_xywh,
                                 std::span<const uint8_t> is_crowd) {
  check_finite(detections_xywh, "dt");
  check_finite(objects_xywh, "gt");
  const size_t detections = detections_xywh.size() / 4, objects = is_crowd.size();
  std::vector<BoxBlock> blocks(objects / BoxBlock::kSize + 1);
  for (size_t object = 0; object < objects; ++object) {
    BoxBlock& block = blocks[object / BoxBlock::kSize];
    const size_t at = object % BoxBlock::kSize;
    const auto box = corners_and_area(&objects_xywh[4 * object]);
    block.x1[at] = box[0];
    block.y1[at] = box[1];
    block.x2[at] = box[2];
    block.y2[at] = box[3];
    block.area[at] = box[4];
    block.is_crowd[at] = is_crowd[object];
  }

  constexpr double kAnyOverlap = std::numeric_limits<double>::denorm_min();
  constexpr size_t kBlock = 256, kPairsPerThread = size_t{1} << 17;
  const auto find_candidates = simd::kernels<simd::CandidateKernels>().box_candidates;
  Buffer<double> overlaps(objects * detections, 0);
  const auto fill = [&](size_t begin, size_t end, size_t /*worker*/) {
    Buffer<simd::Candidate> found(objects);
    for (size_t detection = begin; detection < end; ++detection) {
      const auto box = corners_and_area(&detections_xywh[4 * detection]);
      const size_t count =
          find_candidates(box.data(), blocks.data(), objects, kAnyOverlap, found.data());
      for (const auto [object, overlap] : std::span(found).first(count)) {
        overlaps[object * detections + detection] = overlap;
      }
    }
  };
  parallel_blocks(detections, kBlock, workers_for(overlaps.size(), kPairsPerThread), fill);
  return overlaps;
}

}  // namespace boxscore

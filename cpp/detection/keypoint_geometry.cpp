// Object keypoint similarity, in pycocotools' order of operations.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/parallel.hpp"
#include "detection/geometries.hpp"
#include "simd/dispatch.hpp"

namespace boxscore::detection {
namespace {

using simd::TargetBlock;

std::array<double, 4> corners_of(std::span<const double> pose, bool labeled_only) {
  using Point [[gnu::vector_size(16)]] = double;  // x and y, so that one instruction serves both.
  Point low{HUGE_VAL, HUGE_VAL}, high = -low;
  for (size_t at = 0; at < pose.size(); at += 3) {
    if (labeled_only && pose[at + 2] <= 0) continue;
    const Point point{pose[at], pose[at + 1]};
    low = point < low ? point : low;
    high = point > high ? point : high;
  }
  if (labeled_only && low[0] > high[0]) return corners_of(pose, false);
  return {low[0], low[1], high[0], high[1]};
}

class KeypointOverlaps final : public Overlaps {
 public:
  KeypointOverlaps(const PoseObjects& objects, Coordinates detections,
                   std::span<const double> sigmas)
      : objects_(objects),
        detections_(detections),
        sigmas_(sigmas),
        unpacked_(3 * sigmas.size()),
        distances_(sigmas.size() + TargetBlock::kSize) {
    for (const double sigma : sigmas) variances_.push_back((2 * sigma) * (2 * sigma));
  }

 private:
  void prepare(std::span<const uint32_t> objects) override {
    poses_.clear();
    targets_.clear();
    targets_.reserve(objects.size() * (sigmas_.size() / TargetBlock::kSize + 1));
    const Geometry::Rows rows(objects_.keypoints, 3 * sigmas_.size());
    for (size_t i = 0; i < objects.size(); ++i) {
      if (i + 2 < objects.size()) rows.prefetch(objects[i + 2]);
      load_pose(objects[i]);
    }
  }

  size_t compare(uint32_t detection, std::span<const uint32_t> among, double threshold,
                 Candidate* out) override {
    const std::span points = pose_of(detection);
    const std::array corners = corners_of(points, false);
    if (threshold != threshold_) max_exponent_ = max_exponent_at(threshold_ = threshold);
    size_t found = 0;
    for (const uint32_t i : among) {
      if (poses_[i].min_exponent(corners) > max_exponent_) continue;
      const double similarity = similarity_to(poses_[i], points.data(), threshold);
      if (similarity >= threshold) out[found++] = {i, similarity};
    }
    return found;
  }

  // OKS is a mean over points, so at least one of them must be as similar as the threshold.
  static double max_exponent_at(double threshold) { return 1e-9 - std::log(threshold); }

  Reach object_reach(uint32_t i, double threshold) const override {
    const Pose& pose = poses_[i];
    const double radius = std::sqrt(max_exponent_at(threshold) / pose.least_falloff);
    return {{pose.x1 - radius, pose.y1 - radius, pose.x2 + radius, pose.y2 + radius, 0}};
  }

  Reach detection_reach(uint32_t detection, double /*threshold*/) const override {
    const auto [x1, y1, x2, y2] = corners_of(pose_of(detection), false);
    return {{x1, y1, x2, y2, 0}};
  }

  // The result lives until the next call.
  std::span<const double> pose_of(uint32_t detection) const {
    return detections_.read(unpacked_.size() * detection, unpacked_);
  }

  struct Pose {
    // No point within `corners` has a smaller exponent than this.
    double min_exponent(const std::array<double, 4>& corners) const {
      const double dx = std::max({x1 - corners[2], corners[0] - x2, 0.0});
      const double dy = std::max({y1 - corners[3], corners[1] - y2, 0.0});
      return (dx * dx + dy * dy) * least_falloff;
    }

    size_t first_block;
    double scale;
    size_t targets = 0;
    double x1 = HUGE_VAL, y1 = HUGE_VAL, x2 = -HUGE_VAL, y2 = -HUGE_VAL;  // Around all targets.
    double least_falloff = HUGE_VAL;
  };

  void load_pose(size_t row) {
    const double* points = &objects_.keypoints[3 * sigmas_.size() * row];
    Pose pose{targets_.size(), objects_.areas[row] + std::numeric_limits<double>::epsilon()};
    for (size_t k = 0; k < sigmas_.size(); ++k) {
      const double x = points[3 * k], y = points[3 * k + 1];
      if (points[3 * k + 2] > 0) add_target(pose, k, {x, y, x, y});
    }
    if (pose.targets == 0) {
      const double* box = &objects_.boxes[4 * row];
      for (size_t k = 0; k < sigmas_.size(); ++k) {
        add_target(pose, k,
                   {box[0] - box[2], box[1] - box[3], box[0] + box[2] * 2, box[1] + box[3] * 2});
      }
    }
    poses_.push_back(pose);
  }

  void add_target(Pose& pose, size_t k, const std::array<double, 4>& corners) {
    const size_t at = pose.targets++ % TargetBlock::kSize;
    TargetBlock& block = at == 0 ? targets_.emplace_back() : targets_.back();
    block.offset[at] = 3 * k;
    pose.x1 = std::min(pose.x1, block.x1[at] = corners[0]);
    pose.y1 = std::min(pose.y1, block.y1[at] = corners[1]);
    pose.x2 = std::max(pose.x2, block.x2[at] = corners[2]);
    pose.y2 = std::max(pose.y2, block.y2[at] = corners[3]);
    block.falloff[at] = 0.5 / (variances_[k] * pose.scale);
    pose.least_falloff = std::min(pose.least_falloff, block.falloff[at]);
  }

  // Returns OKS, or 0 if a bound shows it to be below `threshold`. Most pairs that are near fail on
  // that bound without one exponential.
  double similarity_to(const Pose& pose, const double* points, double threshold) {
    const TargetBlock* targets = &targets_[pose.first_block];
    const auto count = static_cast<double>(pose.targets);
    const double bound = kernels_.pose_distances(points, targets, pose.targets, distances_.data());
    if (bound < (threshold - 1e-9) * count) return 0;
    double sum = 0;
    for (size_t i = 0; i < pose.targets; ++i) {
      const size_t k = targets[i / TargetBlock::kSize].offset[i % TargetBlock::kSize] / 3;
      sum += std::exp(-(distances_[i] / variances_[k] / pose.scale / 2));
    }
    return sum / count;
  }

  const simd::CandidateKernels& kernels_ = simd::kernels<simd::CandidateKernels>();
  PoseObjects objects_;
  Coordinates detections_;
  std::span<const double> sigmas_;
  mutable std::vector<double> unpacked_;
  std::vector<Pose> poses_;
  std::vector<TargetBlock> targets_;
  std::vector<double> distances_, variances_;
  double threshold_ = 0, max_exponent_ = HUGE_VAL;  // Of the last comparison.
};

}  // namespace

Buffer<std::array<double, 4>> measure_poses(Coordinates keypoints, size_t points,
                                            bool labeled_only) {
  constexpr size_t kBlock = 4096;
  Buffer<std::array<double, 4>> boxes(keypoints.size() / (3 * points));
  parallel_blocks(boxes.size(), kBlock, workers_for(boxes.size(), kBlock),
                  [&](size_t begin, size_t end, size_t) {
                    std::vector<double> room(3 * points);
                    for (size_t row = begin; row < end; ++row) {
                      const auto [x1, y1, x2, y2] =
                          corners_of(keypoints.read(3 * points * row, room), labeled_only);
                      boxes[row] = {x1, y1, x2 - x1, y2 - y1};
                    }
                  });
  return boxes;
}

Geometry keypoint_geometry(const PoseObjects& objects, Coordinates detections,
                           std::span<const double> sigmas) {
  return {{objects.keypoints, 3 * sigmas.size()}, {detections, 3 * sigmas.size()}, 200, [=] {
            return std::make_unique<KeypointOverlaps>(objects, detections, sigmas);
          }};
}

}  // namespace boxscore::detection

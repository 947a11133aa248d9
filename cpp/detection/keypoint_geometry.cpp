// Object keypoint similarity, in pycocotools' order of operations.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/parallel.hpp"
#include "detection/geometries.hpp"

namespace boxscore::detection {
namespace {

std::array<double, 4> corners_of(std::span<const double> pose, bool labeled_only) {
  double x1 = HUGE_VAL, y1 = HUGE_VAL, x2 = -HUGE_VAL, y2 = -HUGE_VAL;
  for (size_t at = 0; at < pose.size(); at += 3) {
    const double x = pose[at], y = pose[at + 1], visibility = pose[at + 2];
    if (labeled_only && visibility <= 0) continue;
    x1 = std::min(x1, x);
    y1 = std::min(y1, y);
    x2 = std::max(x2, x);
    y2 = std::max(y2, y);
  }
  if (labeled_only && x1 > x2) return corners_of(pose, false);
  return {x1, y1, x2, y2};
}

class KeypointOverlaps final : public Overlaps {
 public:
  KeypointOverlaps(const PoseObjects& objects, std::span<const double> detections,
                   std::span<const double> sigmas)
      : objects_(objects), detections_(detections), sigmas_(sigmas), distances_(sigmas.size()) {}

 private:
  void prepare(std::span<const uint32_t> objects) override {
    poses_.clear();
    targets_.clear();
    for (const uint32_t row : objects) load_pose(row);
  }

  size_t compare(uint32_t detection, std::span<const uint32_t> among, double threshold,
                 Candidate* out) override {
    const double* points = pose_of(detection).data();
    const std::array corners = corners_of(pose_of(detection), false);
    if (threshold != threshold_) max_exponent_ = max_exponent_at(threshold_ = threshold);
    size_t found = 0;
    for (const uint32_t i : among) {
      const Pose& pose = poses_[i];
      if (pose.min_exponent(corners) > max_exponent_) continue;
      const auto targets = std::span(targets_).subspan(pose.first_target, pose.targets);
      if (measure_and_bound(points, targets) < threshold) continue;
      double sum = 0;
      for (size_t k = 0; k < targets.size(); ++k) {
        sum += std::exp(-(distances_[k] / targets[k].variance / pose.scale / 2));
      }
      const double similarity = sum / static_cast<double>(targets.size());
      if (similarity >= threshold) out[found++] = {i, similarity};
    }
    return found;
  }

  // OKS is a mean over points, so at least one of them must be as similar as the threshold.
  static double max_exponent_at(double threshold) { return 1e-9 - std::log(threshold); }

  Reach object_reach(uint32_t i, double threshold) const override {
    const Target& all = poses_[i].bounds;
    const double radius = std::sqrt(max_exponent_at(threshold) / all.falloff);
    return {{all.x1 - radius, all.y1 - radius, all.x2 + radius, all.y2 + radius, 0}};
  }

  Reach detection_reach(uint32_t detection, double /*threshold*/) const override {
    const auto [x1, y1, x2, y2] = corners_of(pose_of(detection), false);
    return {{x1, y1, x2, y2, 0}};
  }

  std::span<const double> pose_of(uint32_t detection) const {
    return detections_.subspan(3 * sigmas_.size() * detection, 3 * sigmas_.size());
  }

  // Where one keypoint should be: a labeled point or, for an object with none, anywhere in a box.
  struct Target {
    size_t offset;
    double x1, y1, x2, y2;
    double variance;
    double falloff;  // What a squared distance is multiplied by in the exponent, roughly.
  };

  struct Pose {
    // No point within `corners` has a smaller exponent than this.
    double min_exponent(const std::array<double, 4>& corners) const {
      const double dx = std::max({bounds.x1 - corners[2], corners[0] - bounds.x2, 0.0});
      const double dy = std::max({bounds.y1 - corners[3], corners[1] - bounds.y2, 0.0});
      return (dx * dx + dy * dy) * bounds.falloff;
    }

    size_t first_target, targets;
    double scale;
    Target bounds;  // The box around all targets, with the smallest falloff.
  };

  void load_pose(size_t row) {
    const double* points = &objects_.keypoints[3 * sigmas_.size() * row];
    const double scale = objects_.areas[row] + std::numeric_limits<double>::epsilon();
    const size_t first = targets_.size();
    const auto add = [&](size_t k, double x1, double y1, double x2, double y2) {
      const double variance = (2 * sigmas_[k]) * (2 * sigmas_[k]);
      targets_.push_back({3 * k, x1, y1, x2, y2, variance, 0.5 / (variance * scale)});
    };
    for (size_t k = 0; k < sigmas_.size(); ++k) {
      const double x = points[3 * k], y = points[3 * k + 1];
      if (points[3 * k + 2] > 0) add(k, x, y, x, y);
    }
    if (targets_.size() == first) {
      const double* box = &objects_.boxes[4 * row];
      for (size_t k = 0; k < sigmas_.size(); ++k) {
        add(k, box[0] - box[2], box[1] - box[3], box[0] + box[2] * 2, box[1] + box[3] * 2);
      }
    }
    Target bounds = targets_[first];
    for (const Target& target : std::span(targets_).subspan(first)) {
      bounds.x1 = std::min(bounds.x1, target.x1);
      bounds.y1 = std::min(bounds.y1, target.y1);
      bounds.x2 = std::max(bounds.x2, target.x2);
      bounds.y2 = std::max(bounds.y2, target.y2);
      bounds.falloff = std::min(bounds.falloff, target.falloff);
    }
    poses_.push_back({first, targets_.size() - first, scale, bounds});
  }

  // Keeps the squared distances, and returns an upper bound on the similarity. Most pairs that
  // are near fail on this bound without one exponential.
  double measure_and_bound(const double* points, std::span<const Target> targets) {
    double sum = 0;
    for (size_t k = 0; k < targets.size(); ++k) {
      const Target& target = targets[k];
      const double x = points[target.offset], y = points[target.offset + 1];
      const double dx = (std::max(target.x1, x) - x) + (x - std::min(target.x2, x));
      const double dy = (std::max(target.y1, y) - y) + (y - std::min(target.y2, y));
      distances_[k] = dx * dx + dy * dy;
      const double exponent = distances_[k] * target.falloff;
      sum += 1 / (1 + exponent * (1 + exponent / 2));  // The series of exp, cut short.
    }
    return sum / static_cast<double>(targets.size()) + 1e-9;
  }

  PoseObjects objects_;
  std::span<const double> detections_, sigmas_;
  std::vector<Pose> poses_;
  std::vector<Target> targets_;
  std::vector<double> distances_;
  double threshold_ = 0, max_exponent_ = HUGE_VAL;  // Of the last comparison.
};

}  // namespace

Buffer<std::array<double, 4>> measure_poses(std::span<const double> keypoints, size_t points,
                                            bool labeled_only) {
  constexpr size_t kBlock = 4096;
  Buffer<std::array<double, 4>> corners(keypoints.size() / (3 * points));
  parallel_blocks(corners.size(), kBlock, workers_for(corners.size(), kBlock),
                  [&](size_t begin, size_t end, size_t) {
                    for (size_t row = begin; row < end; ++row) {
                      corners[row] =
                          corners_of(keypoints.subspan(3 * points * row, 3 * points), labeled_only);
                    }
                  });
  return corners;
}

Geometry keypoint_geometry(const PoseObjects& objects, std::span<const double> detections,
                           std::span<const double> sigmas) {
  return {{objects.keypoints, 3 * sigmas.size()}, {detections, 3 * sigmas.size()}, 200, [=] {
            return std::make_unique<KeypointOverlaps>(objects, detections, sigmas);
          }};
}

}  // namespace boxscore::detection

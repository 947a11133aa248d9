// ProbIoU (Murrugarra-Llerena et al., 2021): one minus the Hellinger distance between the Gaussians
// that have the means and covariances of two rectangles.
#include <algorithm>
#include <cmath>
#include <vector>

#include "detection/geometries.hpp"

namespace boxscore::detection {
namespace {

// Ultralytics adds this to each denominator, and to the arguments of the root and the logarithm.
constexpr double kEpsilon = 1e-7;

struct Rectangle {
  double x, y, width, height;
  double cos, sin;  // The direction of its width.
};

// Returns the rectangle around four corners whose width has a given direction.
Rectangle rectangle_along(const double* corners, double cos, double sin) {
  double u1 = HUGE_VAL, u2 = -HUGE_VAL, v1 = HUGE_VAL, v2 = -HUGE_VAL;
  for (size_t at = 0; at < 8; at += 2) {
    const double u = corners[at] * cos + corners[at + 1] * sin;
    const double v = corners[at + 1] * cos - corners[at] * sin;
    u1 = std::min(u1, u);
    u2 = std::max(u2, u);
    v1 = std::min(v1, v);
    v2 = std::max(v2, v);
  }
  const double u = (u1 + u2) / 2, v = (v1 + v2) / 2;
  return {u * cos - v * sin, u * sin + v * cos, u2 - u1, v2 - v1, cos, sin};
}

// The smallest rectangle around some points has a side along the line through two of them.
Rectangle smallest_rectangle(const double* corners) {
  Rectangle best = rectangle_along(corners, 1, 0);
  for (size_t from = 0; from < 8; from += 2) {
    for (size_t to = from + 2; to < 8; to += 2) {
      const double dx = corners[to] - corners[from], dy = corners[to + 1] - corners[from + 1];
      const double length = std::sqrt(dx * dx + dy * dy);
      if (length == 0) continue;
      const Rectangle other = rectangle_along(corners, dx / length, dy / length);
      if (other.width * other.height < best.width * best.height) best = other;
    }
  }
  return best;
}

Rectangle rectangle_at(const RotatedShapes& shapes, size_t row) {
  const double* shape = &shapes.values[shapes.width * row];
  if (shapes.width == 8) return smallest_rectangle(shape);
  const double width = std::max(shape[2], 0.0), height = std::max(shape[3], 0.0);
  return {shape[0], shape[1], width, height, std::cos(shape[4]), std::sin(shape[4])};
}

struct Gaussian {
  explicit Gaussian(const Rectangle& box) : x(box.x), y(box.y) {
    const double along = box.width * box.width / 12, across = box.height * box.height / 12;
    xx = along * box.cos * box.cos + across * box.sin * box.sin;
    yy = along * box.sin * box.sin + across * box.cos * box.cos;
    xy = (along - across) * box.cos * box.sin;
    root_determinant = box.width * box.height / 12;
  }

  // Two Gaussians whose reaches do not touch are further apart than `limit`.
  Reach reach(double limit) const {
    const double dx = 2 * std::sqrt(limit * xx), dy = 2 * std::sqrt(limit * yy);
    return {{x - dx, y - dy, x + dx, y + dy, 4 * dx * dy}};
  }

  double x, y;
  double xx, yy, xy;  // The covariance.
  double root_determinant;
};

// Returns the distance at which ProbIoU falls to a threshold, with room for the epsilons.
double distance_limit(double threshold) { return 0.1 - std::log(threshold * (2 - threshold)); }

// Returns the Bhattacharyya distance, or infinity where it is sure to exceed `limit`.
double distance_between(const Gaussian& a, const Gaussian& b, double limit) {
  const double dx = a.x - b.x, dy = a.y - b.y;
  const double xx = a.xx + b.xx, yy = a.yy + b.yy, xy = a.xy + b.xy;
  const double determinant = xx * yy - xy * xy;
  const double of_means =
      (xx * dy * dy + yy * dx * dx - 2 * xy * dx * dy) / (4 * (determinant + kEpsilon));
  const double roots = 4 * a.root_determinant * b.root_determinant;
  // A rectangle without area is like no other. The epsilons would make it equal to any other such.
  if (!(of_means <= limit && roots > 0)) return HUGE_VAL;
  return of_means + std::log(determinant / (roots + kEpsilon) + kEpsilon) / 2;
}

class GaussianOverlaps final : public Overlaps {
 public:
  GaussianOverlaps(const RotatedShapes& objects, const RotatedShapes& detections)
      : objects_(objects), detections_(detections) {}

 private:
  void prepare(std::span<const uint32_t> objects) override {
    gaussians_.clear();
    for (const uint32_t row : objects) gaussians_.emplace_back(rectangle_at(objects_, row));
  }

  size_t compare(uint32_t detection, std::span<const uint32_t> among, double threshold,
                 Candidate* out) override {
    const Gaussian gaussian(rectangle_at(detections_, detection));
    const double limit = distance_limit(threshold);
    size_t found = 0;
    for (const uint32_t i : among) {
      const double distance = distance_between(gaussians_[i], gaussian, limit);
      double overlap = 0;
      if (distance < limit) {
        const double likeness = std::exp(-std::max(distance, kEpsilon));
        overlap = std::max(1 - std::sqrt(1 - likeness + kEpsilon), 0.0);
      }
      if (overlap >= threshold) out[found++] = {i, overlap};
    }
    return found;
  }

  Reach object_reach(uint32_t i, double threshold) const override {
    return gaussians_[i].reach(distance_limit(threshold));
  }

  Reach detection_reach(uint32_t detection, double threshold) const override {
    return Gaussian(rectangle_at(detections_, detection)).reach(distance_limit(threshold));
  }

  RotatedShapes objects_, detections_;
  std::vector<Gaussian> gaussians_;
};

}  // namespace

Geometry gaussian_geometry(const RotatedShapes& objects, const RotatedShapes& detections) {
  return {{objects.values, objects.width}, {detections.values, detections.width}, 100, [=] {
            return std::make_unique<GaussianOverlaps>(objects, detections);
          }};
}

}  // namespace boxscore::detection

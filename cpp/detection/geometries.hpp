// The geometries. Each gives overlaps for matching; some also measure their shapes beforehand.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "base/buffer.hpp"
#include "detection/overlaps.hpp"
#include "io/columns/masks.hpp"
#include "masks/rle.hpp"

namespace boxscore::detection {

// Boxes are rows of x, y, width, height. One with a negative side is empty. With `inclusive_pixels`
// each is one pixel wider and taller, as in Pascal VOC.
Geometry box_geometry(Coordinates objects, std::span<const bool> is_crowd, Coordinates detections,
                      bool inclusive_pixels);

// The same without the extra pixel, and with IoU computed in float32 as Ultralytics computes it.
Geometry float_box_geometry(const Coordinates& objects, std::span<const bool> is_crowd,
                            const Coordinates& detections);

// Every entry must carry the size of its image, and the detections must have been measured. A
// RecordError is about an object. A positive `boundary_ratio` gives Boundary IoU, with a band that
// wide in diagonals of the image.
Geometry mask_geometry(const MaskColumn& objects, std::span<const bool> is_crowd,
                       const MaskColumn& detections,
                       std::span<const masks::MaskExtent> detection_extents, double boundary_ratio);

// Returns the first row whose mask does not fit its image, if there is one: an RLE of another size,
// or a polygon in an image of negative size. A row whose image is -1 is passed over.
std::optional<size_t> find_misfit(std::span<const MaskEntry> entries,
                                  std::span<const int32_t> images,
                                  std::span<const std::array<int64_t, 2>> image_sizes);

// Checks and measures the masks of `rows`. Throws RecordError.
Buffer<masks::MaskExtent> measure_masks(const MaskColumn& masks, std::span<const int64_t> rows);

// Keypoints are rows of x, y and visibility for each of `sigmas`.
struct PoseObjects {
  std::span<const double> keypoints, boxes, areas;
};
Geometry keypoint_geometry(const PoseObjects& objects, Coordinates detections,
                           std::span<const double> sigmas);

// For each pose of `points` keypoints, the box x, y, width, height around them, or with
// `labeled_only` around those that are labeled, if any are.
Buffer<std::array<double, 4>> measure_poses(Coordinates keypoints, size_t points,
                                            bool labeled_only);

// Rows of five finite numbers (cx, cy, width, height, radians) or of eight (four corners).
struct RotatedShapes {
  size_t size() const { return values.size() / width; }

  std::span<const double> values;
  size_t width;
};
Geometry rotated_geometry(const RotatedShapes& objects, std::span<const bool> is_crowd,
                          const RotatedShapes& detections);
Buffer<double> measure_rotated(const RotatedShapes& shapes);

// Compares the Gaussians that have the moments of the rectangles (ProbIoU). Four corners stand for
// the smallest rectangle around them.
Geometry gaussian_geometry(const RotatedShapes& objects, const RotatedShapes& detections);

// Looks up overlaps that the caller has computed, as values[row_starts[detection] +
// columns[object]].
Geometry table_geometry(std::span<const double> values, std::span<const int64_t> columns,
                        std::span<const int64_t> row_starts);

}  // namespace boxscore::detection

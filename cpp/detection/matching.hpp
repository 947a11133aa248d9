// Matching the detections of a whole dataset, on threads.
#pragma once

#include "base/buffer.hpp"
#include "detection/inputs.hpp"
#include "detection/matcher.hpp"
#include "detection/ranking.hpp"

namespace boxscore::detection {

struct Matches {
  // Every scored detection, by class and then by falling score. Ties go by image, then by row.
  Buffer<RankedDetection> ranked;
  Buffer<int64_t> starts;  // Class k is ranked[starts[k]] up to ranked[starts[k + 1]].
  MatchOutput output;      // Only the detections that matched under some criterion have an outcome.
};

// Groups by image and class, matches each group, and ranks each class's detections.
Matches match_detections(const MatchInputs& inputs, const Selection& selection,
                         const Geometry& geometry, const Rules& rules, bool keep_pairs);

// Returns how many objects are not ignored, as [area range][class]. Each object has one of
// `classes`, and a set of `ranges`. One with an empty set may have any class.
Buffer<int64_t> count_objects(std::span<const int32_t> classes, std::span<const uint32_t> ranges,
                              size_t class_count, size_t range_count);

// Returns how many records each of the sorted `images` has, as [image][class]. If there is one
// class, all categories belong to it. Records that are not scored do not count.
Buffer<int64_t> count_groups(const ImageLabels& records, std::span<const int32_t> images,
                             size_t class_count);

struct Overlap {
  uint32_t detection, object;  // Rows of the inputs.
  double overlap;
};

// Lists each detection and object of one group whose overlap is at least `threshold`: by image,
// then class, then falling score, then the object's category and row.
Buffer<Overlap> find_overlaps(const MatchInputs& inputs, const Selection& selection,
                              const Geometry& geometry, double threshold);

}  // namespace boxscore::detection

// What is to be matched, as views of the caller's columns.
#pragma once

#include <cstdint>
#include <span>

namespace boxscore::detection {

// Images and categories are numbered from 0 in the order of their ids, which settles ties. A row
// with -1 for either is left out.
struct Objects {
  std::span<const int32_t> image, category;
  std::span<const uint32_t> ranges;   // A bit for each size range in which the object counts.
  std::span<const bool> is_reusable;  // May match any number of detections, as a crowd does.
};

struct Detections {
  std::span<const int32_t> image, category;
  std::span<const double> score, area;
};

// Statements of the form "this category, in this image".
struct ImageLabels {
  std::span<const int32_t> image, category;
};

struct Scene {
  size_t images = 0, categories = 0;
  Objects objects;
  Detections detections;
  ImageLabels absent;          // Checked, and found not to be there.
  ImageLabels not_exhaustive;  // Only partly labelled: a detection that matches nothing is ignored.
};

// Which detections take part, and which of them compete for the same objects.
struct Selection {
  bool class_agnostic = false;  // All categories form one class.
  bool federated = false;       // Only categories that an image has, or is known to lack.
  size_t class_cap = SIZE_MAX;  // The best so many of each class in an image.
  size_t image_cap = SIZE_MAX;  // The best so many of an image, before any other rule.
};

}  // namespace boxscore::detection

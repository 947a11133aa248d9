// The objects and detections to match, as views of columns that the caller owns.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "detection/areas.hpp"

namespace boxscore::detection {

// The smallest and largest area of a range. Both ends are included, as in pycocotools.
using AreaRange = std::array<double, 2>;

// A set of area ranges is one bit for each, in a 32-bit word.
constexpr size_t kMaxRanges = 32;

// Returns the set of ranges that hold `area`.
inline uint32_t ranges_holding(double area, std::span<const AreaRange> area_ranges) {
  uint32_t ranges = 0;
  for (size_t range = 0; range < area_ranges.size(); ++range) {
    const auto [smallest, largest] = area_ranges[range];
    const auto holds =
        static_cast<uint32_t>(smallest <= area) & static_cast<uint32_t>(area <= largest);
    ranges |= holds << range;
  }
  return ranges;
}

// `image` and `category` are indices from 0, whose order breaks ties between scores. A row with -1
// for either is not scored.
struct Objects {
  std::span<const int32_t> image, category;
  std::span<const uint32_t> ranges;   // The area ranges in which the object is not ignored.
  std::span<const bool> is_reusable;  // May match any number of detections, as a crowd does.
};

struct Detections {
  std::span<const int32_t> image, category;
  std::span<const double> score;
  Areas area;
  // If not empty, the area ranges in which each detection exists at all. Each range then scores its
  // own subset of the detections, such as those that NMS keeps at one threshold.
  std::span<const uint32_t> presence;
};

// Image-level labels: each row says something about one category in one image.
struct ImageLabels {
  std::span<const int32_t> image, category;
};

struct MatchInputs {
  size_t images = 0, categories = 0;
  Objects objects;
  Detections detections;
  ImageLabels absent;          // The category is known not to be in the image.
  ImageLabels not_exhaustive;  // It is only partly labeled, so unmatched detections are ignored.
};

// Which detections are scored, and which of them compete for the same objects.
struct Selection {
  bool class_agnostic = false;      // All categories form one class.
  bool federated = false;           // Score only categories that an image has or is known to lack.
  size_t max_per_class = SIZE_MAX;  // The most detections of one class in one image.
  size_t max_per_image = SIZE_MAX;  // The most detections in one image, applied first.
};

}  // namespace boxscore::detection

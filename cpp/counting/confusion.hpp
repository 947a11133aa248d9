// Counts the pixels of two stacks of label maps by their true and predicted class.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "simd/label_kernels.hpp"

namespace boxscore::counting {

// A stack of label maps, and the class of each label. The caller owns both.
struct ClassMaps {
  simd::Labels labels;
  simd::LabelWindow window;
  // For each of the window's codes: a class, `num_classes` for an ignored label, or
  // `num_classes + 1` for a label that is not valid.
  std::span<const uint16_t> class_of_code;
};

struct CountOptions {
  size_t num_classes = 0;
  size_t images = 0;
  size_t pixels_per_image = 0;
  bool use_threads = true;
  bool track_images = false;  // Also fill `checksums` and `last_image` of the result.
};

// The rows of a confusion matrix that hold any pixel, in no fixed order. Leaving out the others
// keeps a small batch cheap however many classes there are. A row has a column for each predicted
// class, and a last one for pixels that were predicted as an ignored label.
struct ConfusionRows {
  std::vector<int64_t> true_classes;
  std::vector<int64_t> pixels;  // One row after another.
};

// The pixels of one class in one image.
struct ClassPixels {
  int64_t image, class_id, intersection, truth, predicted;
};

struct PixelCounts {
  ConfusionRows confusion;
  Buffer<ClassPixels> class_pixels;  // For each class that an image holds, by image and class.

  // With these two, a streaming metric can recognize a repeated image and subtract it.
  std::vector<uint64_t> checksums;  // For each image, a hash of the classes of its pixels.
  ConfusionRows last_image;
};

// Counts all pixels whose true label is not ignored. Returns nothing if a label is not valid.
std::optional<PixelCounts> count_confusion(const ClassMaps& truth, const ClassMaps& predicted,
                                           const CountOptions& options);

}  // namespace boxscore::counting

// The pixel counts behind the metrics of semantic segmentation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "simd/label_kernels.hpp"

namespace boxscore::counting {

// A stack of label maps, and what its labels stand for.
struct ClassMaps {
  simd::Labels labels;
  simd::LabelWindow window;
  // For each of the window's codes: a class, `num_classes` for no class, or `num_classes + 1` for a
  // label that is not valid.
  std::span<const uint16_t> class_of_code;
};

struct Confusion {
  // The rows of the confusion matrix for the classes that the truth holds, in no fixed order. A row
  // has a column for each predicted class and a last one for pixels predicted as no class.
  std::vector<int64_t> row_classes, rows;

  // For each class in each image, in that order, kTallyFields numbers: the image, the class, and
  // its pixels in both maps, in the truth and in the prediction.
  static constexpr size_t kTallyFields = 5;
  std::vector<int64_t> tallies;

  // False if any label was not valid. The counts then mean nothing.
  bool is_valid = true;
};

// Counts `images` maps of `pixels` each. Pixels whose truth has no class are left out.
Confusion count_confusion(const ClassMaps& truth, const ClassMaps& predicted, size_t num_classes,
                          size_t images, size_t pixels, bool use_threads);

}  // namespace boxscore::counting

// The pixel counts behind the metrics of semantic segmentation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "buffer.hpp"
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

// The pixels of one class in one image: in both maps, in the truth and in the prediction.
struct Tally {
  int64_t image, label, both, truth, predicted;
};

struct Confusion {
  // The rows of the confusion matrix for the classes that the truth holds, in no fixed order. Each
  // is its class, a column for each predicted class and one for pixels predicted as no class.
  std::vector<int64_t> rows;

  // Of each class that an image holds, by image and then by class.
  Buffer<Tally> tallies;

  // False if any label was not valid. The counts then mean nothing.
  bool is_valid = true;
};

// Counts `images` maps of `pixels` each. Pixels whose truth has no class are left out.
Confusion count_confusion(const ClassMaps& truth, const ClassMaps& predicted, size_t num_classes,
                          size_t images, size_t pixels, bool use_threads);

// A `matrix` has `num_classes` rows, and one column more.
void add_rows(std::span<const int64_t> rows, size_t num_classes, int64_t* matrix);

// The pixels that either side gives to each class.
std::vector<int64_t> class_unions(const int64_t* matrix, size_t num_classes);

}  // namespace boxscore::counting

// The pixel counts behind the metrics of semantic segmentation.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/buffer.hpp"

namespace boxscore::counting {

// The pixels of one class in one image: in both maps, in the truth and in the prediction.
struct Tally {
  int64_t image, label, both, truth, predicted;
};

// A confusion matrix, and what the bootstrap needs of each image. The matrix has a row for each
// true class, a column for each predicted one and a last column for no predicted class. Only the
// rows that hold pixels are stored, so a small batch is cheap however many classes there are.
class PixelCounts {
 public:
  explicit PixelCounts(size_t num_classes);

  size_t num_classes() const { return classes_.size(); }

  // Empty if nothing was added to it.
  std::span<const int64_t> row(size_t label) const;

  template <class Count>
  void add_to_row(size_t label, const Count* counts) {
    const size_t columns = num_classes() + 1;
    if (classes_[label].row_start == kNone) {
      classes_[label].row_start = cells_.size();
      cells_.resize(cells_.size() + columns);
      std::copy_n(counts, columns, &cells_[classes_[label].row_start]);
    } else {
      int64_t* const sums = &cells_[classes_[label].row_start];
      std::transform(counts, counts + columns, sums, sums, std::plus{});
    }
  }

  // Says, once, of which images the rows were counted. `pixels` includes the ignored ones, and
  // there is a tally for each class that an image holds, by image and then by class.
  void set_images(size_t images, size_t pixels, Buffer<Tally> tallies);

  size_t images() const { return images_; }
  size_t pixels() const { return pixels_; }
  std::span<const Tally> tallies() const {
    return log_ ? std::span(*log_).first(logged_) : std::span<Tally>();
  }

  // The images of `other`, which may be this, are numbered after ours.
  void add(const PixelCounts& other);

  // The pixels that are predicted as the class before or after their own.
  int64_t pixels_one_off() const;

  // The mean over the classes that have pixels and are not in `exclude`, which ascends; or NaN.
  double mean_iou(std::span<const size_t> exclude) const;

 private:
  static constexpr size_t kNone = SIZE_MAX;

  struct Class {
    size_t row_start = kNone;
    int64_t union_pixels = 0;  // Those that either side gives to it.
  };

  void append_tallies(const PixelCounts& other);

  std::vector<Class> classes_;
  Buffer<int64_t> cells_;
  size_t images_ = 0, pixels_ = 0;

  // Our tallies are the first `logged_`. A log only grows, so a metric and all the results that it
  // has given on the way share one.
  std::shared_ptr<Buffer<Tally>> log_;
  size_t logged_ = 0;
};

}  // namespace boxscore::counting

#include "counting/pixel_counts.hpp"

#include "base/errors.hpp"

namespace boxscore::counting {

PixelCounts::PixelCounts(size_t num_classes) : classes_(num_classes) {
  constexpr size_t kUsualRows = 32;  // Few images hold more classes.
  cells_.reserve(std::min(num_classes, kUsualRows) * (num_classes + 1));
}

std::span<const int64_t> PixelCounts::row(size_t label) const {
  if (classes_[label].row_start == kNone) return {};
  return {&cells_[classes_[label].row_start], num_classes() + 1};
}

void PixelCounts::set_images(size_t images, size_t pixels, Buffer<Tally> tallies) {
  for (const Tally& tally : tallies) {
    classes_.at(tally.label).union_pixels += tally.truth + tally.predicted - tally.both;
  }
  images_ = images;
  pixels_ = pixels;
  logged_ = tallies.size();
  log_ = std::make_shared<Buffer<Tally>>(std::move(tallies));
}

void PixelCounts::add(const PixelCounts& other) {
  if (other.num_classes() != num_classes())
    throw_input_error("pixel counts must have the same classes");
  if (images_ == 0) {
    log_ = other.log_;
  } else {
    append_tallies(other);
  }
  for (size_t label = 0; label < num_classes(); ++label) {
    if (const auto counts = other.row(label); !counts.empty()) add_to_row(label, counts.data());
    classes_[label].union_pixels += other.classes_[label].union_pixels;
  }
  logged_ += other.logged_;
  images_ += other.images_;
  pixels_ += other.pixels_;
}

void PixelCounts::append_tallies(const PixelCounts& other) {
  if (log_->size() != logged_) {  // Another has gone on from where we stand.
    const auto ours = tallies();
    log_ = std::make_shared<Buffer<Tally>>(ours.begin(), ours.end());
  }
  log_->resize(logged_ + other.logged_);
  std::ranges::transform(other.tallies(), log_->data() + logged_, [&](Tally tally) {
    tally.image += static_cast<int64_t>(images_);
    return tally;
  });
}

int64_t PixelCounts::pixels_one_off() const {
  int64_t pixels = 0;
  for (size_t label = 1; label < num_classes(); ++label) {
    if (!row(label).empty()) pixels += row(label)[label - 1];
    if (!row(label - 1).empty()) pixels += row(label - 1)[label];
  }
  return pixels;
}

double PixelCounts::mean_iou(std::span<const size_t> exclude) const {
  double sum = 0, lost = 0, counted = 0;
  for (size_t label = 0; label < num_classes(); ++label) {
    if (classes_[label].union_pixels == 0 || std::ranges::binary_search(exclude, label)) continue;
    const int64_t both = row(label).empty() ? 0 : row(label)[label];
    const double iou =
        static_cast<double>(both) / static_cast<double>(classes_[label].union_pixels);
    // A plain sum of thousands of classes would be wrong in its last three digits.
    const double rounded = sum + iou;
    lost += std::max(sum, iou) - rounded + std::min(sum, iou);
    sum = rounded;
    ++counted;
  }
  return (sum + lost) / counted;
}

}  // namespace boxscore::counting

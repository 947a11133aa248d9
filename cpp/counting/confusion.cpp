#include "counting/confusion.hpp"

#include <algorithm>
#include <mutex>
#include <optional>

#include "counting/runs.hpp"
#include "parallel.hpp"

namespace boxscore::counting {
namespace {

// The pixels of one class in part of an image.
struct Tally {
  size_t label;
  int64_t both, truth, predicted;
};

// Counts one part of an image after another. An image holds few of a dataset's classes, so a label
// of the truth gets a row only when it is met, and the work never grows with classes squared.
class PartCounter {
 public:
  PartCounter(const ClassMaps& truth, const ClassMaps& predicted, size_t num_classes)
      : truth_(truth),
        predicted_(predicted),
        num_classes_(num_classes),
        row_of_code_(truth.class_of_code.size(), nullptr) {}

  void count(size_t begin, size_t end) {
    const auto encode = simd::kernels<simd::LabelKernels>().encode;
    alignas(64) uint16_t truth[kBlockPixels], predicted[kBlockPixels];
    uint32_t* const* const row_of_code = row_of_code_.data();
    const uint16_t* const column_of_code = predicted_.class_of_code.data();
    const auto add = [&](size_t pixel, size_t length) {
      uint32_t* row = row_of_code[truth[pixel]];
      if (row == nullptr) [[unlikely]] {
        row = open_row(truth[pixel]);
      }
      row[column_of_code[predicted[pixel]]] += static_cast<uint32_t>(length);
    };
    for (size_t first = begin; first < end; first += kBlockPixels) {
      const size_t count = std::min(kBlockPixels, end - first);
      encode(truth_.labels, first, count, truth_.window, truth);
      encode(predicted_.labels, first, count, predicted_.window, predicted);
      for_each_run({truth, 2, false}, {predicted, 2, false}, 0, count, add);
    }
  }

  // Calls `take(class, row)` for each open row, whose columns are those of `class_of_code`.
  template <class Take>
  void for_each_row(const Take& take) const {
    for (const uint16_t code : open_codes_) take(truth_.class_of_code[code], row_of_code_[code]);
  }

  // Closes the rows, and returns what they held of each class.
  std::vector<Tally> finish() {
    std::vector<Tally> tallies;
    tallies.reserve(2 * open_codes_.size());
    column_sums_.assign(num_classes_, 0);
    for_each_row([&](size_t label, const uint32_t* row) {
      if (label >= num_classes_) return;
      uint32_t sum = row[num_classes_];
      for (size_t column = 0, columns = num_classes_; column < columns; ++column) {
        sum += row[column];
        column_sums_[column] += row[column];
      }
      tallies.push_back({label, row[label], sum, 0});
    });
    for (size_t label = 0; label < num_classes_; ++label) {
      if (column_sums_[label] > 0) tallies.push_back({label, 0, 0, column_sums_[label]});
    }
    for (const uint16_t code : open_codes_) row_of_code_[code] = nullptr;
    open_codes_.clear();
    return tallies;
  }

 private:
  [[gnu::noinline]] uint32_t* open_row(uint16_t code) {
    if (open_codes_.size() == rows_.size()) rows_.emplace_back();
    std::vector<uint32_t>& row = rows_[open_codes_.size()];
    row.assign(num_classes_ + 2, 0);
    open_codes_.push_back(code);
    return row_of_code_[code] = row.data();
  }

  const ClassMaps &truth_, &predicted_;
  size_t num_classes_;
  std::vector<uint32_t*> row_of_code_;
  std::vector<uint16_t> open_codes_;
  std::vector<std::vector<uint32_t>> rows_;
  std::vector<uint32_t> column_sums_;
};

// Sums the rows of all parts. The sums are whole numbers, so their order does not matter.
class RowSums {
 public:
  RowSums(Confusion& confusion, size_t num_classes)
      : confusion_(confusion), num_classes_(num_classes), start_of_class_(num_classes, kNone) {}

  void add(const PartCounter& counter) {
    const size_t invalid = num_classes_ + 1, columns = num_classes_ + 1;
    const std::scoped_lock guard(lock_);
    counter.for_each_row([&](size_t label, const uint32_t* row) {
      if (label == invalid || row[invalid] > 0) confusion_.is_valid = false;
      if (label >= num_classes_) return;
      if (start_of_class_[label] == kNone) {
        start_of_class_[label] = confusion_.rows.size();
        confusion_.rows.resize(confusion_.rows.size() + columns);
        confusion_.row_classes.push_back(static_cast<int64_t>(label));
      }
      int64_t* const sums = confusion_.rows.data() + start_of_class_[label];
      for (size_t column = 0; column < columns; ++column) sums[column] += row[column];
    });
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  Confusion& confusion_;
  size_t num_classes_;
  std::vector<size_t> start_of_class_;
  std::mutex lock_;
};

// Joins the tallies of each image's parts into one for each class, laid out as Confusion::tallies.
std::vector<int64_t> join_parts(const std::vector<std::vector<Tally>>& parts,
                                size_t parts_per_image, size_t num_classes) {
  std::vector<int64_t> joined;
  std::vector<Tally> sums(num_classes);
  for (size_t image = 0; image * parts_per_image < parts.size(); ++image) {
    for (size_t part = 0; part < parts_per_image; ++part) {
      for (const Tally& tally : parts[image * parts_per_image + part]) {
        sums[tally.label].both += tally.both;
        sums[tally.label].truth += tally.truth;
        sums[tally.label].predicted += tally.predicted;
      }
    }
    for (size_t label = 0; label < num_classes; ++label) {
      Tally& sum = sums[label];
      if (sum.truth + sum.predicted == 0) continue;
      joined.insert(joined.end(), {static_cast<int64_t>(image), static_cast<int64_t>(label),
                                   sum.both, sum.truth, sum.predicted});
      sum = {};
    }
  }
  return joined;
}

}  // namespace

Confusion count_confusion(const ClassMaps& truth, const ClassMaps& predicted, size_t num_classes,
                          size_t images, size_t pixels, bool use_threads) {
  // A part is large enough to repay a pass over a full matrix, and small enough for 32-bit counts.
  const size_t part_size = std::max(kPixelsPerThread, 4 * num_classes * num_classes);
  const size_t parts_per_image = (pixels + part_size - 1) / part_size;
  const size_t workers = use_threads ? workers_for(images * pixels, kPixelsPerThread) : 1;

  Confusion confusion;
  RowSums sums(confusion, num_classes);
  std::vector<std::vector<Tally>> parts(images * parts_per_image);
  std::vector<std::optional<PartCounter>> counters(workers);
  parallel_for(parts.size(), workers, [&](size_t part, size_t worker) {
    auto& own = counters[worker];
    PartCounter& counter = own ? *own : own.emplace(truth, predicted, num_classes);
    const size_t image_start = part / parts_per_image * pixels;
    const size_t offset = part % parts_per_image * part_size;
    counter.count(image_start + offset, image_start + std::min(pixels, offset + part_size));
    sums.add(counter);
    parts[part] = counter.finish();
  });
  confusion.tallies = join_parts(parts, parts_per_image, num_classes);
  return confusion;
}

}  // namespace boxscore::counting

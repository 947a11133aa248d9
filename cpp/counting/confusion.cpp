// Each image is cut into parts. A thread counts one part at a time into a table of its own, and
// then adds that table to the totals. All sums are of integers, so their order does not matter.
#include "counting/confusion.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <mutex>
#include <numeric>
#include <string_view>
#include <utility>

#include "base/parallel.hpp"
#include "simd/dispatch.hpp"

namespace boxscore::counting {
namespace {

using simd::kBlockPixels, simd::Labels;
using BlockClasses = uint16_t[kBlockPixels];

// A part has at least this many pixels, and this many for each cell of the table, so that scanning
// the table afterwards costs little beside the counting. Its counts still fit in 32 bits.
constexpr size_t kPixelsPerPart = size_t{1} << 17U;
constexpr size_t kPixelsPerCell = 12;

constexpr size_t kPixelsPerThread = size_t{1} << 18U;

// The tables of all threads may take this much memory, plus a quarter of the size of the maps.
constexpr size_t kTableBudgetBytes = size_t{16} << 20U;

// The most bytes of one map in a block. Short blocks let the next reads overlap with the counting.
constexpr size_t kBlockBytes = 3072;

// Counting a run takes about as long as counting this many pixels one by one.
constexpr size_t kPixelsPerRun = 6;

// After a block with too many runs, this many blocks are counted pixel by pixel straight away.
constexpr size_t kNoisyBlocks = 16;

// Turns the labels of a stack of maps into classes, a block at a time.
class Classifier {
 public:
  explicit Classifier(const ClassMaps& maps) : maps_(maps) {
    for (size_t code = 0; code < maps.class_of_code.size(); ++code) {
      is_remapped_ |= maps.class_of_code[code] != code;
    }
  }

  size_t label_bytes() const { return maps_.labels.bytes; }

  Labels labels_from(size_t first) const { return starting_at(maps_.labels, first); }

  void classify_pixels(Labels labels, size_t count, uint16_t* classes) const {
    kernels_.encode(labels, count, maps_.window, classes);
    if (!is_remapped_) return;
    const uint16_t* const class_of_code = maps_.class_of_code.data();
#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) classes[i] = class_of_code[classes[i]];
  }

  void classify_runs(Labels labels, const simd::Runs& runs, uint16_t* classes) const {
    alignas(64) std::byte run_labels[kBlockPixels * sizeof(int64_t)];
    kernels_.run_labels(labels, runs, run_labels);
    classify_pixels({run_labels, labels.bytes, labels.is_signed}, runs.count, classes);
  }

 private:
  const simd::LabelKernels& kernels_ = simd::kernels<simd::LabelKernels>();
  ClassMaps maps_;
  bool is_remapped_ = false;
};

// Counts one part of an image at a time. Its square table has a row (truth) and a column
// (prediction) for each class, then for ignored labels, then for labels that are not valid.
class PartCounter {
 public:
  PartCounter(const Classifier& truth, const Classifier& predicted, const CountOptions& options)
      : truth_(truth),
        predicted_(predicted),
        num_classes_(options.num_classes),
        width_(options.num_classes + 2),
        wants_checksum_(options.track_images),
        table_(width_ * width_ + simd::kSpareCells),
        column_sums_(width_) {}

  // Replaces the counts with those of the pixels [begin, end), which lie in `image`.
  void count(size_t image, size_t begin, size_t end) {
    clear();
    const size_t label_bytes = std::max(truth_.label_bytes(), predicted_.label_bytes());
    const size_t block = std::min(kBlockPixels, kBlockBytes / label_bytes);
    size_t noisy_until = begin;
    for (size_t first = begin; first < end; first += block) {
      const size_t count = std::min(block, end - first);
      const Labels maps[] = {truth_.labels_from(first), predicted_.labels_from(first)};
      if (first >= noisy_until) {
        if (count_runs(maps, count)) continue;
        noisy_until = first + kNoisyBlocks * block;
      }
      count_pixels(maps, count);
    }
    if (!split_table_.empty()) {
      kernels_.merge_split(split_table_.data(), width_ * width_, table_.data());
    }
    sum_by_class(static_cast<int64_t>(image));
  }

  bool has_invalid_label() const {
    const size_t ignored = num_classes_;
    const size_t invalid = num_classes_ + 1;
    const auto invalid_truth = row(invalid);
    return column_sums_[invalid] > 0 || row(ignored)[invalid] > 0 ||
           std::reduce(invalid_truth.begin(), invalid_truth.end()) > 0;
  }

  std::span<const uint32_t> row(size_t true_class) const {
    return {&table_[true_class * width_], width_};
  }

  // One entry for each class that the part holds.
  std::span<const ClassPixels> class_pixels() const { return class_pixels_; }

  uint64_t checksum() const { return checksum_; }

 private:
  // Up to this width, the split table fits in the first-level cache.
  static constexpr size_t kMaxSplitWidth = 40;
  static_assert(kMaxSplitWidth * kMaxSplitWidth * simd::kSplitCounters <= UINT16_MAX);

  // Sets only the used rows to zero, since with many classes most rows are unused.
  void clear() {
    for (const ClassPixels& used : class_pixels_) {
      std::fill_n(&table_[used.class_id * width_], width_, 0);
    }
    std::fill_n(&table_[num_classes_ * width_], 2 * width_, 0);
    std::ranges::fill(column_sums_, 0);
    class_pixels_.clear();
    checksum_ = 0;
  }

  // Counts a block run by run. Returns false, having counted nothing, if it has too many runs.
  bool count_runs(const Labels (&maps)[2], size_t count) {
    simd::Runs runs;
    if (!kernels_.find_runs(maps, count, count / kPixelsPerRun, runs)) return false;
    BlockClasses rows, columns;
    truth_.classify_runs(maps[0], runs, rows);
    predicted_.classify_runs(maps[1], runs, columns);
    for (size_t run = 0; run < runs.count; ++run) {
      table_[rows[run] * width_ + columns[run]] += runs.lengths[run];
    }
    add_to_checksum({rows, columns, runs.lengths}, runs.count);
    return true;
  }

  void count_pixels(const Labels (&maps)[2], size_t count) {
    alignas(64) BlockClasses rows, columns;
    truth_.classify_pixels(maps[0], count, rows);
    predicted_.classify_pixels(maps[1], count, columns);
    const auto width = static_cast<uint16_t>(width_);
    if (width_ <= kMaxSplitWidth) {
      split_table_.resize(width_ * width_ * simd::kSplitCounters);
      kernels_.count_split(rows, columns, count, width, split_table_.data());
    } else {
      kernels_.count_plain(rows, columns, count, width, table_.data(), maps);
    }
    add_to_checksum({rows, columns}, count);
  }

  void add_to_checksum(std::initializer_list<const uint16_t*> arrays, size_t count) {
    constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15U;
    if (!wants_checksum_) return;
    for (const uint16_t* values : arrays) {
      const std::string_view bytes(reinterpret_cast<const char*>(values), count * sizeof *values);
      checksum_ = checksum_ * kOddMultiplier + std::hash<std::string_view>{}(bytes);
    }
  }

  void sum_by_class(int64_t image) {
    for (size_t class_id = 0; class_id < num_classes_; ++class_id) {
      const auto cells = row(class_id);
      const uint32_t truth = std::reduce(cells.begin(), cells.end());
      if (truth > 0) std::ranges::transform(cells, column_sums_, column_sums_.begin(), std::plus{});
      class_pixels_.push_back({image, static_cast<int64_t>(class_id), cells[class_id], truth, 0});
    }
    for (ClassPixels& pixels : class_pixels_) pixels.predicted = column_sums_[pixels.class_id];
    std::erase_if(class_pixels_,
                  [](const ClassPixels& pixels) { return pixels.truth + pixels.predicted == 0; });
  }

  const simd::LabelKernels& kernels_ = simd::kernels<simd::LabelKernels>();
  const Classifier& truth_;
  const Classifier& predicted_;
  size_t num_classes_;
  size_t width_;
  bool wants_checksum_;

  std::vector<uint32_t> table_;
  std::vector<uint32_t> split_table_;  // Empty until pixels are counted one by one.
  std::vector<uint32_t> column_sums_;  // Over the rows of classes.
  std::vector<ClassPixels> class_pixels_;
  uint64_t checksum_ = 0;
};

// Adds up the tables of parts, making room for each row when it is first used.
class ConfusionSum {
 public:
  explicit ConfusionSum(size_t num_classes)
      : columns_(num_classes + 1), row_starts_(num_classes, kUnused) {}

  void add(const PartCounter& part) {
    for (const ClassPixels& used : part.class_pixels()) {
      if (used.truth == 0) continue;
      const std::span<int64_t> sums = row(used.class_id);
      std::ranges::transform(sums, part.row(used.class_id), sums.begin(), std::plus{});
    }
  }

  ConfusionRows take() { return std::move(rows_); }

 private:
  static constexpr size_t kUnused = SIZE_MAX;

  std::span<int64_t> row(int64_t true_class) {
    size_t& start = row_starts_[true_class];
    if (start == kUnused) {
      start = rows_.pixels.size();
      rows_.true_classes.push_back(true_class);
      rows_.pixels.resize(start + columns_);
    }
    return {&rows_.pixels[start], columns_};
  }

  size_t columns_;
  std::vector<size_t> row_starts_;
  ConfusionRows rows_;
};

// Sorts the entries by image and class, and adds up those that come from parts of one image.
void join_parts(Buffer<ClassPixels>& entries) {
  const auto key = [](const ClassPixels& entry) { return std::pair(entry.image, entry.class_id); };
  std::ranges::sort(entries, {}, key);
  size_t joined = 0;
  for (const ClassPixels& entry : entries) {
    if (joined == 0 || key(entries[joined - 1]) != key(entry)) {
      entries[joined++] = entry;
    } else {
      entries[joined - 1].intersection += entry.intersection;
      entries[joined - 1].truth += entry.truth;
      entries[joined - 1].predicted += entry.predicted;
    }
  }
  entries.resize(joined);
}

// Each thread needs a table, which takes 3 MB at 847 classes. So many classes mean fewer threads.
size_t choose_workers(size_t pixels, size_t bytes_per_pixel, size_t cells) {
  const size_t budget = kTableBudgetBytes + pixels * bytes_per_pixel / 4;
  const size_t affordable = std::max<size_t>(2, budget / (cells * sizeof(uint32_t)));
  return std::min(workers_for(pixels, kPixelsPerThread), affordable);
}

}  // namespace

std::optional<PixelCounts> count_confusion(const ClassMaps& truth, const ClassMaps& predicted,
                                           const CountOptions& options) {
  const size_t images = options.images;
  const size_t pixels = options.pixels_per_image;
  const size_t cells = (options.num_classes + 2) * (options.num_classes + 2);
  const size_t part_size = std::max(kPixelsPerPart, kPixelsPerCell * cells);
  const size_t parts_per_image = (pixels + part_size - 1) / part_size;
  const size_t bytes_per_pixel = truth.labels.bytes + predicted.labels.bytes;
  const size_t workers =
      options.use_threads ? choose_workers(images * pixels, bytes_per_pixel, cells) : 1;

  const Classifier truth_classifier(truth);
  const Classifier predicted_classifier(predicted);
  std::vector<std::optional<PartCounter>> counters(workers);
  std::atomic<bool> has_invalid_label = false;

  std::mutex totals_lock;
  ConfusionSum confusion(options.num_classes);
  ConfusionSum last_image(options.num_classes);
  PixelCounts counts;
  if (options.track_images) counts.checksums.resize(images);

  parallel_for(images * parts_per_image, workers, [&](size_t task, size_t worker) {
    const size_t image = task / parts_per_image;
    const size_t part = task % parts_per_image;
    const size_t begin = image * pixels + part * part_size;
    const size_t end = std::min(begin + part_size, (image + 1) * pixels);
    std::optional<PartCounter>& counter = counters[worker];
    if (!counter) counter.emplace(truth_classifier, predicted_classifier, options);
    counter->count(image, begin, end);
    if (counter->has_invalid_label()) has_invalid_label = true;

    const std::scoped_lock guard(totals_lock);
    confusion.add(*counter);
    extend(counts.class_pixels, counter->class_pixels());
    if (options.track_images) {
      // A weight for each part, so that swapping two parts changes the checksum.
      counts.checksums[image] += counter->checksum() * (2 * part + 1);
      if (image + 1 == images) last_image.add(*counter);
    }
  });
  if (has_invalid_label) return std::nullopt;

  counts.confusion = confusion.take();
  counts.last_image = last_image.take();
  join_parts(counts.class_pixels);
  return counts;
}

}  // namespace boxscore::counting

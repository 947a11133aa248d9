#include "counting/confusion.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <numeric>
#include <utility>

#include "base/parallel.hpp"
#include "simd/dispatch.hpp"

namespace boxscore::counting {
namespace {

using simd::kBlockPixels, simd::Labels;
using Classes = uint16_t[kBlockPixels];

// A part is large enough to repay a pass over its table, and small enough for 32-bit counts.
constexpr size_t kPixelsPerPart = size_t{1} << 17U, kPixelsPerCell = 12;
constexpr size_t kPixelsPerThread = size_t{1} << 18U;

// Reading longer stretches of one map between spells of counting leaves the memory idle.
constexpr size_t kBlockBytes = 3072;

// Counting a run takes about as long as counting this many pixels one by one.
constexpr size_t kPixelsPerRun = 6;

// Once a block has too many runs, this many go without a search for any.
constexpr size_t kNoisyBlocks = 16;

// Turns a stack's labels into classes, a block at a time.
class Classifier {
 public:
  explicit Classifier(const ClassMaps& maps) : maps_(maps) {
    for (size_t code = 0; code < maps.class_of_code.size(); ++code) {
      is_remapped_ |= maps.class_of_code[code] != code;
    }
  }

  Labels labels_from(size_t first) const { return starting_at(maps_.labels, first); }

  void classify(Labels labels, size_t count, uint16_t* classes) const {
    kernels_.encode(labels, count, maps_.window, classes);
    if (!is_remapped_) return;
    const uint16_t* const class_of_code = maps_.class_of_code.data();
#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) classes[i] = class_of_code[classes[i]];
  }

  void classify(Labels labels, const simd::Runs& runs, uint16_t* classes) const {
    alignas(64) std::byte picked[kBlockPixels * sizeof(int64_t)];
    kernels_.pick(labels, runs, picked);
    classify({picked, labels.bytes, labels.is_signed}, runs.count, classes);
  }

 private:
  const simd::LabelKernels& kernels_ = simd::kernels<simd::LabelKernels>();
  ClassMaps maps_;
  bool is_remapped_ = false;
};

// A square table with a row and a column for each class, for no class and for labels that are not
// valid.
class Table {
 public:
  Table(const Classifier& truth, const Classifier& predicted, size_t side)
      : truth_(truth),
        predicted_(predicted),
        side_(side),
        counts_(side * side + simd::kSpareCells) {}

  // Counts pixels [begin, end) and returns the cells, which the caller must set to zero again.
  uint32_t* count(size_t begin, size_t end) {
    const size_t bytes = std::max(truth_.labels_from(0).bytes, predicted_.labels_from(0).bytes);
    const size_t block = std::min(kBlockPixels, kBlockBytes / bytes);
    for (size_t first = begin, noisy_until = begin; first < end; first += block) {
      const size_t count = std::min(block, end - first);
      const Labels maps[] = {truth_.labels_from(first), predicted_.labels_from(first)};
      if (first >= noisy_until) {
        if (count_runs(maps, count)) continue;
        noisy_until = first + kNoisyBlocks * block;
      }
      count_pixels(maps, count);
    }
    if (!shares_.empty()) kernels_.collect_shares(shares_.data(), side_ * side_, counts_.data());
    return counts_.data();
  }

 private:
  // Up to this side, shares fit in the first-level cache.
  static constexpr size_t kSmallSide = 40;
  static_assert(kSmallSide * kSmallSide * simd::kShares <= UINT16_MAX);

  // Counts nothing and returns false if the runs are too short to pay.
  bool count_runs(const Labels (&maps)[2], size_t count) {
    simd::Runs runs;
    if (!kernels_.find_runs(maps, count, count / kPixelsPerRun, runs)) return false;
    Classes rows, columns;
    truth_.classify(maps[0], runs, rows);
    predicted_.classify(maps[1], runs, columns);
    for (size_t run = 0; run < runs.count; ++run) {
      counts_[rows[run] * side_ + columns[run]] += runs.lengths[run];
    }
    return true;
  }

  void count_pixels(const Labels (&maps)[2], size_t count) {
    alignas(64) Classes rows, columns;
    truth_.classify(maps[0], count, rows);
    predicted_.classify(maps[1], count, columns);
    const auto side = static_cast<uint16_t>(side_);
    if (side_ <= kSmallSide) {
      shares_.resize(side_ * side_ * simd::kShares);
      kernels_.count_in_shares(rows, columns, count, side, shares_.data());
    } else {
      kernels_.count_in_one(rows, columns, count, side, counts_.data(), maps);
    }
  }

  const simd::LabelKernels& kernels_ = simd::kernels<simd::LabelKernels>();
  const Classifier &truth_, &predicted_;
  size_t side_;
  std::vector<uint32_t> counts_;
  std::vector<uint32_t> shares_;  // Empty until pixels are counted one by one.
};

// What one thread has counted. The sums are whole numbers, so it does not matter of which parts.
struct Worker {
  Worker(const Classifier& truth, const Classifier& predicted, size_t num_classes)
      : table(truth, predicted, num_classes + 2), counts(num_classes) {}

  Table table;
  PixelCounts counts;
  Buffer<Tally> tallies;
};

// Moves the cells of a table that holds part of an image into a worker's sums, leaving zeros.
// Returns whether all their labels were valid.
bool drain(uint32_t* table, int64_t image, Worker& worker) {
  PixelCounts& counts = worker.counts;
  const size_t classes = counts.num_classes(), side = classes + 2, invalid = classes + 1;
  const size_t first = worker.tallies.size();
  worker.tallies.resize(first + classes);
  Tally* const tallies = &worker.tallies[first];

  // The row for no class is not counted, so once checked it can hold the sums of the columns.
  uint32_t* const column_sums = table + classes * side;
  bool is_valid = std::reduce(column_sums + invalid, table + side * side) == 0;
  std::fill_n(column_sums, side, 0);
  for (size_t label = 0; label < classes; ++label) {
    uint32_t* const row = table + label * side;
    tallies[label] = {image, static_cast<int64_t>(label), row[label], 0, 0};
    tallies[label].truth = std::reduce(row, row + side);
    if (tallies[label].truth == 0) continue;
    counts.add_to_row(label, row);
    for (size_t column = 0; column < side; ++column) {
      column_sums[column] += std::exchange(row[column], 0);
    }
  }
  size_t held = 0;
  for (size_t label = 0; label < classes; ++label) {
    tallies[label].predicted = column_sums[label];
    if (tallies[label].truth + tallies[label].predicted > 0) tallies[held++] = tallies[label];
  }
  worker.tallies.resize(first + held);
  is_valid &= column_sums[invalid] == 0;
  std::fill_n(column_sums, 2 * side, 0);
  return is_valid;
}

// Joins the tallies of each image's parts into one for each class.
void join_parts(Buffer<Tally>& tallies) {
  const auto key = [](const Tally& tally) { return std::pair(tally.image, tally.label); };
  std::sort(tallies.begin(), tallies.end(),
            [&](const Tally& a, const Tally& b) { return key(a) < key(b); });
  size_t joined = 0;
  for (const Tally& tally : tallies) {
    if (joined == 0 || key(tallies[joined - 1]) != key(tally)) {
      tallies[joined++] = tally;
    } else {
      tallies[joined - 1].both += tally.both;
      tallies[joined - 1].truth += tally.truth;
      tallies[joined - 1].predicted += tally.predicted;
    }
  }
  tallies.resize(joined);
}

}  // namespace

std::optional<PixelCounts> count_confusion(const ClassMaps& truth, const ClassMaps& predicted,
                                           size_t num_classes, size_t images, size_t pixels,
                                           bool use_threads) {
  const size_t side = num_classes + 2;
  const size_t part_size = std::max(kPixelsPerPart, kPixelsPerCell * side * side);
  const size_t parts_per_image = (pixels + part_size - 1) / part_size;
  const size_t parts = images * parts_per_image;

  const Classifier of_truth(truth), of_predicted(predicted);
  std::vector<std::optional<Worker>> workers(
      use_threads ? workers_for(images * pixels, kPixelsPerThread) : 1);
  std::atomic<bool> is_valid = true;
  parallel_blocks(parts, 1, workers.size(), [&](size_t part, size_t next, size_t index) {
    if (part == next) return;  // There are no pixels.
    std::optional<Worker>& worker = workers[index];
    if (!worker) worker.emplace(of_truth, of_predicted, num_classes);
    const size_t image = part / parts_per_image, offset = part % parts_per_image * part_size;
    const size_t start = image * pixels, end = start + std::min(pixels, offset + part_size);
    uint32_t* const cells = worker->table.count(start + offset, end);
    if (!drain(cells, static_cast<int64_t>(image), *worker)) is_valid = false;
  });
  if (!is_valid) return std::nullopt;

  std::optional<Worker>& first = workers[0];
  PixelCounts counts = first ? std::move(first->counts) : PixelCounts(num_classes);
  Buffer<Tally> tallies = first ? std::move(first->tallies) : Buffer<Tally>();
  for (const std::optional<Worker>& worker : std::span(workers).subspan(1)) {
    if (!worker) continue;
    counts.add(worker->counts);
    extend(tallies, worker->tallies);
  }
  if (workers.size() > 1 || parts_per_image > 1) join_parts(tallies);
  counts.set_images(images, images * pixels, std::move(tallies));
  return counts;
}

}  // namespace boxscore::counting

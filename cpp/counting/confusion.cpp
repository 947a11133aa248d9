#include "counting/confusion.hpp"

#include <algorithm>
#include <functional>
#include <mutex>
#include <numeric>
#include <optional>

#include "errors.hpp"
#include "parallel.hpp"
#include "simd/dispatch.hpp"

namespace boxscore::counting {
namespace {

using simd::kBlockPixels, simd::Labels;
using Classes = uint16_t[kBlockPixels];

const simd::LabelKernels& kernels() { return simd::kernels<simd::LabelKernels>(); }

constexpr size_t kPixelsPerPart = size_t{1} << 17U, kPixelsPerThread = size_t{1} << 18U;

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
    kernels().encode(labels, count, maps_.window, classes);
    if (!is_remapped_) return;
    const uint16_t* const class_of_code = maps_.class_of_code.data();
#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) classes[i] = class_of_code[classes[i]];
  }

 private:
  ClassMaps maps_;
  bool is_remapped_ = false;
};

// A square table with a row and a column for each class, for no class and for labels that are not
// valid. A small one has several copies, so that additions to one cell overlap.
class Table {
 public:
  Table(const Classifier& truth, const Classifier& predicted, size_t side)
      : truth_(truth),
        predicted_(predicted),
        side_(side),
        cells_(side * side),
        copies_(side <= kSmallSide ? simd::kTableCopies : 1),
        counts_(cells_ * copies_ + simd::kSpareCells) {}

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
    uint32_t* const sums = counts_.data();
    for (uint32_t* copy = sums + cells_; copy < sums + copies_ * cells_; copy += cells_) {
      std::transform(sums, sums + cells_, copy, sums, std::plus{});
      std::fill_n(copy, cells_, 0);
    }
    return sums;
  }

 private:
  static constexpr size_t kSmallSide = 40;  // The copies then fit in the first-level cache.

  // Counts nothing and returns false if the runs are too short to pay.
  bool count_runs(const Labels (&maps)[2], size_t count) {
    simd::Runs runs;
    if (!kernels().find_runs(maps, count, count / kPixelsPerRun, runs)) return false;
    Classes rows, columns;
    truth_.classify({runs.labels[0], sizeof(int64_t), maps[0].is_signed}, runs.count, rows);
    predicted_.classify({runs.labels[1], sizeof(int64_t), maps[1].is_signed}, runs.count, columns);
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
    if (copies_ > 1) {
      kernels().count_in_copies(rows, columns, count, side, counts_.data());
    } else {
      kernels().count_in_one(rows, columns, count, side, counts_.data(), maps);
    }
  }

  Classifier truth_, predicted_;
  size_t side_, cells_, copies_;
  std::vector<uint32_t> counts_;
};

// Sums the rows of all parts. The sums are whole numbers, so their order does not matter.
class RowSums {
 public:
  RowSums(Confusion& confusion, size_t num_classes)
      : confusion_(confusion), num_classes_(num_classes), start_of_class_(num_classes, kNone) {
    constexpr size_t kUsualRows = 32;  // Few images hold more classes.
    confusion.rows.reserve(std::min(num_classes, kUsualRows) * (num_classes + 2));
  }

  // Empties a part's table into the sums, and returns a tally of each class that it held.
  Buffer<Tally> drain(uint32_t* table, int64_t image) {
    const size_t side = num_classes_ + 2, invalid = num_classes_ + 1;
    Buffer<Tally> tallies(num_classes_);
    std::vector<uint32_t> column_sums(side);
    for (size_t label = 0; label < side; ++label) {
      uint32_t* const row = table + label * side;
      const uint32_t row_sum = std::accumulate(row, row + side, uint32_t{0});
      if (label < num_classes_) {
        tallies[label] = {image, static_cast<int64_t>(label), row[label], row_sum, 0};
      }
      if (row_sum == 0) continue;
      const std::scoped_lock guard(lock_);
      if (label == invalid || row[invalid] > 0) confusion_.is_valid = false;
      if (label < num_classes_) {
        std::transform(row, row + side, column_sums.begin(), column_sums.begin(), std::plus{});
        int64_t* const sums = sums_of(label);
        std::transform(row, row + invalid, sums, sums, std::plus{});
      }
      std::fill_n(row, side, 0);
    }
    for (Tally& tally : tallies) tally.predicted = column_sums[tally.label];
    std::erase_if(tallies, [](const Tally& tally) { return tally.truth + tally.predicted == 0; });
    tallies.shrink_to_fit();
    return tallies;
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  int64_t* sums_of(size_t label) {
    std::vector<int64_t>& rows = confusion_.rows;
    if (start_of_class_[label] == kNone) {
      rows.push_back(static_cast<int64_t>(label));
      start_of_class_[label] = rows.size();
      rows.resize(rows.size() + num_classes_ + 1);
    }
    return &rows[start_of_class_[label]];
  }

  Confusion& confusion_;
  size_t num_classes_;
  std::vector<size_t> start_of_class_;
  std::mutex lock_;
};

// Joins the tallies of each image's parts into one for each class.
Buffer<Tally> join_parts(const std::vector<Buffer<Tally>>& parts) {
  Buffer<Tally> all = concatenate(parts);
  const auto key = [](const Tally& tally) { return std::pair(tally.image, tally.label); };
  std::sort(all.begin(), all.end(),
            [&](const Tally& a, const Tally& b) { return key(a) < key(b); });
  size_t joined = 0;
  for (const Tally& tally : all) {
    if (joined == 0 || key(all[joined - 1]) != key(tally)) {
      all[joined++] = tally;
    } else {
      all[joined - 1].both += tally.both;
      all[joined - 1].truth += tally.truth;
      all[joined - 1].predicted += tally.predicted;
    }
  }
  all.resize(joined);
  return all;
}

}  // namespace

Confusion count_confusion(const ClassMaps& truth, const ClassMaps& predicted, size_t num_classes,
                          size_t images, size_t pixels, bool use_threads) {
  const size_t side = num_classes + 2;
  // A part is large enough to repay a pass over its table, and small enough for 32-bit counts.
  const size_t part_size = std::max(kPixelsPerPart, 12 * side * side);
  const size_t parts_per_image = (pixels + part_size - 1) / part_size;
  const size_t workers = use_threads ? workers_for(images * pixels, kPixelsPerThread) : 1;

  Confusion confusion;
  RowSums sums(confusion, num_classes);
  std::vector<Buffer<Tally>> parts(images * parts_per_image);
  std::vector<std::optional<Table>> tables(workers);
  const Classifier of_truth(truth), of_predicted(predicted);
  parallel_blocks(parts.size(), 1, workers, [&](size_t part, size_t next, size_t worker) {
    if (part == next) return;  // There are no pixels.
    if (!tables[worker]) tables[worker].emplace(of_truth, of_predicted, side);
    const size_t image = part / parts_per_image, offset = part % parts_per_image * part_size;
    const size_t start = image * pixels, end = start + std::min(pixels, offset + part_size);
    parts[part] =
        sums.drain(tables[worker]->count(start + offset, end), static_cast<int64_t>(image));
  });
  confusion.tallies = parts_per_image == 1 ? concatenate(parts) : join_parts(parts);
  return confusion;
}

void add_rows(std::span<const int64_t> rows, size_t num_classes, int64_t* matrix) {
  const size_t columns = num_classes + 1;
  for (; !rows.empty(); rows = rows.subspan(1 + columns)) {
    if (static_cast<size_t>(rows[0]) >= num_classes) refuse("a row must begin with its class");
    int64_t* const sums = matrix + rows[0] * columns;
    std::transform(sums, sums + columns, &rows[1], sums, std::plus{});
  }
}

std::vector<int64_t> class_unions(const int64_t* matrix, size_t num_classes) {
  std::vector<int64_t> unions(num_classes);
  for (size_t label = 0; label < num_classes; ++label) {
    const int64_t* const row = matrix + label * (num_classes + 1);
    std::transform(row, row + num_classes, unions.begin(), unions.begin(), std::plus{});
    unions[label] += std::reduce(row, row + num_classes + 1) - row[label];
  }
  return unions;
}

}  // namespace boxscore::counting

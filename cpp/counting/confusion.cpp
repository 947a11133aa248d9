#include "counting/confusion.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "parallel.hpp"
#include "simd/dispatch.hpp"

namespace boxscore::counting {
namespace {

using simd::kBlockPixels;

constexpr size_t kPixelsPerPart = size_t{1} << 17U, kPixelsPerThread = size_t{1} << 18U;

// The next block is fetched while one is counted. More bytes than these arrive too late.
constexpr size_t kBlockBytes = 2048;

// Reads the classes of a stack's pixels, a block at a time.
class ClassReader {
 public:
  explicit ClassReader(const ClassMaps& maps) : maps_(maps) {
    for (size_t code = 0; code < maps.class_of_code.size(); ++code) {
      is_remapped_ |= maps.class_of_code[code] != code;
    }
  }

  size_t block_pixels() const { return std::min(kBlockPixels, kBlockBytes / maps_.labels.bytes); }

  simd::Labels labels_from(size_t first) const { return starting_at(maps_.labels, first); }

  void read(size_t first, size_t count, uint16_t* classes) const {
    simd::kernels<simd::LabelKernels>().encode(labels_from(first), count, maps_.window, classes);
    if (!is_remapped_) return;
    const uint16_t* const class_of_code = maps_.class_of_code.data();
#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) classes[i] = class_of_code[classes[i]];
  }

 private:
  ClassMaps maps_;
  bool is_remapped_ = false;
};

// Counts pixels [begin, end) into a square table with a row and a column for each class, for no
// class and for labels that are not valid.
void count_part(const ClassReader& truth, const ClassReader& predicted, size_t begin, size_t end,
                size_t side, uint32_t* table) {
  const auto count_cells = simd::kernels<simd::LabelKernels>().count_cells;
  alignas(64) uint16_t rows[kBlockPixels + 1] = {}, columns[kBlockPixels + 1] = {};
  const size_t block = std::min(truth.block_pixels(), predicted.block_pixels());
  for (size_t first = begin; first < end; first += block) {
    const size_t count = std::min(block, end - first);
    truth.read(first, count, rows);
    predicted.read(first, count, columns);
    const size_t next = std::min(first + count, end - count);
    count_cells(rows, columns, count, static_cast<uint16_t>(side), table,
                {truth.labels_from(next), predicted.labels_from(next)});
  }
}

// Sums the rows of all parts. The sums are whole numbers, so their order does not matter.
class RowSums {
 public:
  RowSums(Confusion& confusion, size_t num_classes)
      : confusion_(confusion), num_classes_(num_classes), start_of_class_(num_classes, kNone) {}

  void add(size_t label, const uint32_t* row) {
    const size_t invalid = num_classes_ + 1, columns = num_classes_ + 1;
    const std::scoped_lock guard(lock_);
    if (label == invalid || row[invalid] > 0) confusion_.is_valid = false;
    if (label >= num_classes_) return;
    if (start_of_class_[label] == kNone) {
      start_of_class_[label] = confusion_.rows.size();
      confusion_.rows.resize(confusion_.rows.size() + columns);
      confusion_.row_classes.push_back(static_cast<int64_t>(label));
    }
    int64_t* const sums = confusion_.rows.data() + start_of_class_[label];
    for (size_t column = 0; column < columns; ++column) sums[column] += row[column];
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  Confusion& confusion_;
  size_t num_classes_;
  std::vector<size_t> start_of_class_;
  std::mutex lock_;
};

// The pixels of one class in part of an image.
struct Tally {
  size_t label;
  int64_t both, truth, predicted;
};

// Empties a part's table into `sums`, and returns what it held of each class.
std::vector<Tally> drain(uint32_t* table, size_t num_classes, RowSums& sums) {
  const size_t side = num_classes + 2;
  std::vector<Tally> tallies;
  std::vector<uint32_t> column_sums(num_classes);
  for (size_t label = 0; label < side; ++label) {
    uint32_t* const row = table + label * side;
    const uint32_t row_sum = std::accumulate(row, row + side, uint32_t{0});
    if (row_sum == 0) continue;
    sums.add(label, row);
    if (label < num_classes) {
      tallies.push_back({label, row[label], row_sum, 0});
      for (size_t column = 0; column < num_classes; ++column) column_sums[column] += row[column];
    }
    std::fill_n(row, side, 0);
  }
  for (size_t label = 0; label < num_classes; ++label) {
    if (column_sums[label] > 0) tallies.push_back({label, 0, 0, column_sums[label]});
  }
  return tallies;
}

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
  const size_t side = num_classes + 2;
  // A part is large enough to repay a pass over its table, and small enough for 32-bit counts.
  const size_t part_size = std::max(kPixelsPerPart, 12 * side * side);
  const size_t parts_per_image = (pixels + part_size - 1) / part_size;
  const size_t workers = use_threads ? workers_for(images * pixels, kPixelsPerThread) : 1;

  Confusion confusion;
  RowSums sums(confusion, num_classes);
  std::vector<std::vector<Tally>> parts(images * parts_per_image);
  std::vector<std::vector<uint32_t>> tables(workers);
  const ClassReader truth_reader(truth), predicted_reader(predicted);
  parallel_for(parts.size(), workers, [&](size_t part, size_t worker) {
    tables[worker].resize(side * side);
    uint32_t* const table = tables[worker].data();
    const size_t image_start = part / parts_per_image * pixels;
    const size_t offset = part % parts_per_image * part_size;
    const size_t end = image_start + std::min(pixels, offset + part_size);
    count_part(truth_reader, predicted_reader, image_start + offset, end, side, table);
    parts[part] = drain(table, num_classes, sums);
  });
  confusion.tallies = join_parts(parts, parts_per_image, num_classes);
  return confusion;
}

}  // namespace boxscore::counting

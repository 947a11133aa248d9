// Kernels for counting the pixels of two label maps, which work on one block of pixels at a time.
#pragma once

#include <cstddef>
#include <cstdint>

namespace boxscore::simd {

// Contiguous integers of any type, without padding. The caller owns them.
struct Labels {
  const void* data;
  size_t bytes;  // of one label: 1, 2, 4 or 8
  bool is_signed;
};

// Gives each label a code that can index a small table. The `span` labels from `lowest` up get the
// codes from 0 up. One `outlier` outside them, such as an ignored 255, gets the code `span`, and
// all other labels get `span + 1`.
struct LabelWindow {
  int64_t lowest;
  uint16_t span;
  int64_t outlier;
};

// The most pixels in a block.
constexpr size_t kBlockPixels = 1024;

// The stretches of a block in which neither of two maps changes its label.
struct Runs {
  // Loops over runs go in whole groups of this size, since a few extra steps cost less than a
  // mispredicted branch. The arrays have room for those steps.
  static constexpr size_t kGroup = 8;

  uint16_t last_pixels[kBlockPixels + kGroup];
  uint16_t lengths[kBlockPixels + 1];
  size_t count;
};

// The counters for each cell of a split table. See `count_split`.
constexpr size_t kSplitCounters = 4;

// The counters that follow a plain table, as scratch space. See `count_plain`.
constexpr size_t kSpareCells = 32;

// Every `count` is from 1 to kBlockPixels.
struct LabelKernels {
  // Finds the runs of `count` pixels, or returns false if there are more than `max_runs`.
  bool (*find_runs)(const Labels (&maps)[2], size_t count, size_t max_runs, Runs& runs);

  // Write the label of each run, in the type of `labels` or as int64; a uint64 keeps its bits.
  // `out` must have room for kBlockPixels labels.
  void (*run_labels)(Labels labels, const Runs& runs, void* out);
  void (*run_labels_int64)(Labels labels, const Runs& runs, int64_t* out);

  // Writes the codes of `count` labels.
  void (*encode)(Labels labels, size_t count, LabelWindow window, uint16_t* codes);

  // Adds one to the cell (row, column) of each pixel, in a square table of at most 2^16 counters.
  // Each cell is split into kSplitCounters counters, so that successive additions to one cell need
  // not wait for each other. They have 32 bits, as some CPUs add to 16-bit ones at half the speed.
  void (*count_split)(const uint16_t* rows, const uint16_t* columns, size_t count, uint16_t width,
                      uint32_t* split_table);

  // Adds the counters of each of the `cells` of a split table to a plain table, and zeroes them.
  void (*merge_split)(uint32_t* split_table, size_t cells, uint32_t* table);

  // Counts as `count_split` does, in a table of any width that has one counter a cell and is
  // followed by kSpareCells zeros. It also prefetches the next pixels of `maps`.
  void (*count_plain)(const uint16_t* rows, const uint16_t* columns, size_t count, uint16_t width,
                      uint32_t* table, const Labels (&maps)[2]);

  // Writes R + 256 G + 65536 B for `count` pixels of `channels` bytes, which is 3 or 4.
  void (*color_ids)(const uint8_t* pixels, size_t count, size_t channels, uint32_t* ids);

  static const LabelKernels baseline, avx2, avx512;
};

static inline Labels starting_at(Labels labels, size_t first) {
  return {static_cast<const char*>(labels.data) + first * labels.bytes, labels.bytes,
          labels.is_signed};
}

}  // namespace boxscore::simd

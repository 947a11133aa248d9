// Label maps are counted by runs: stretches of pixels over which neither map changes.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"
#include "simd/label_kernels.hpp"

namespace boxscore::counting {

using simd::Labels;

// Pixels taken at a time: few enough that both maps stream from memory together.
constexpr size_t kBlockPixels = 1024;

// About 30 to 100 microseconds of counting, which is what starting a thread costs.
constexpr size_t kPixelsPerThread = size_t{1} << 17;

// Calls `add(pixel, length)` for pieces of runs that together cover the `count` pixels from
// `first`, where 0 < count <= kBlockPixels. All pixels of a piece have the labels found at `pixel`.
template <class Add>
void for_each_run(Labels truth, Labels predicted, size_t first, size_t count, const Add& add) {
  using simd::kWordBits;
  // With more runs than this in a word, taking every pixel is quicker than finding the runs.
  constexpr int kMostRuns = 28;

  const auto mark_run_ends = simd::kernels<simd::LabelKernels>().mark_run_ends;
  uint64_t ends[kBlockPixels / kWordBits] = {};
  mark_run_ends(truth, first, count, ends);
  mark_run_ends(predicted, first, count, ends);

  const size_t end = first + count;
  size_t next = first;
  for (size_t base = first; base < end; base += kWordBits) {
    uint64_t word = ends[(base - first) / kWordBits];
    if (word == 0) continue;
    if (std::popcount(word) > kMostRuns && base + kWordBits <= end) {
      add(base, base + 1 - next);
#pragma GCC unroll 9
      for (size_t lane = 1; lane < kWordBits; ++lane) add(base + lane, 1);
      next = base + kWordBits;
      continue;
    }
    for (; word != 0; word &= word - 1) {
      const size_t last = base + std::countr_zero(word);
      add(last, last + 1 - next);
      next = last + 1;
    }
  }
  if (next < end) add(next, end - next);
}

}  // namespace boxscore::counting

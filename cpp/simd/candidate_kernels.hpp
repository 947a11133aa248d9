// The kernel that finds the ground-truth boxes which a detection could match.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/tree_kernels.hpp"

namespace boxscore::simd {

// An object that a detection overlaps enough to match at some threshold.
struct Candidate {
  uint32_t object;
  double overlap;
};

// Eight boxes stored by column, so that a column fills a vector of the widest instruction set.
struct BoxBlock {
  static constexpr size_t kSize = 8;
  double x1[kSize], y1[kSize], x2[kSize], y2[kSize], area[kSize];
  int64_t is_crowd[kSize];
};

struct CandidateKernels {
  // Finds those of the first `count` `objects` that overlap `box` by at least `min_overlap`. Writes
  // them in order, each under its entry of `indices`, and returns their number. The overlap with a
  // crowd is the fraction of `box` inside it.
  size_t (*box_candidates)(const Bounds<double>& box, const BoxBlock* objects,
                           const uint32_t* indices, size_t count, double min_overlap,
                           Candidate* out);

  static const CandidateKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

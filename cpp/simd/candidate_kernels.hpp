#pragma once

#include <cstddef>
#include <cstdint>

namespace boxscore::simd {

// An object that a detection overlaps enough to match at some threshold.
struct Candidate {
  uint32_t object;
  double overlap;
};

// Eight boxes in columns: one vector of the widest instruction set.
struct BoxBlock {
  static constexpr size_t kSize = 8;
  double x1[kSize], y1[kSize], x2[kSize], y2[kSize], area[kSize];
  int64_t is_crowd[kSize];
};

struct CandidateKernels {
  // Writes the candidates of `box` (x1, y1, x2, y2, area) among the first `count` boxes of
  // `objects`, in order, and returns their number. Against a crowd the overlap is the share of
  // `box` inside it.
  size_t (*box_candidates)(const double* box, const BoxBlock* objects, size_t count,
                           double least_overlap, Candidate* out);

  static const CandidateKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

// The kernels that find the ground-truth boxes and poses which a detection could match.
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

// Where eight keypoints should be. Each is a labeled point or, for an object with none, a box.
struct TargetBlock {
  static constexpr size_t kSize = 8;
  uint32_t offset[kSize];  // Of the keypoint's x in a row of x, y and visibility.
  double x1[kSize], y1[kSize], x2[kSize], y2[kSize];
  double falloff[kSize];  // What a squared distance is multiplied by in OKS's exponent, roughly.
};

struct CandidateKernels {
  // Finds those of the first `count` `objects` that overlap `box` by at least `min_overlap`. Writes
  // them in order, each under its entry of `indices`, and returns their number. The overlap with a
  // crowd is the fraction of `box` inside it.
  size_t (*box_candidates)(const Bounds<double>& box, const BoxBlock* objects,
                           const uint32_t* indices, size_t count, double min_overlap,
                           Candidate* out);

  // Writes the squared distance of each of `count` targets from its point of `pose`, and returns
  // an upper bound on the sum of their similarities, up to rounding. `distances` has room for whole
  // blocks, and the unused targets of the last are zero.
  double (*pose_distances)(const double* pose, const TargetBlock* targets, size_t count,
                           double* distances);

  static const CandidateKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

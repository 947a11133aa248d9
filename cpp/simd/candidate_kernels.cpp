#include "simd/candidate_kernels.hpp"

#include "simd/box_overlap.hpp"

namespace boxscore::simd {
namespace {

size_t box_candidates(const Bounds<double>& box, const BoxBlock* objects, const uint32_t* indices,
                      size_t count, double min_overlap, Candidate* out) {
  using Boxes = BoxLanes<Vec<double>>;
  const Boxes detection{splat(box.x1), splat(box.y1), splat(box.x2), splat(box.y2),
                        splat(box.area)};
  size_t written = 0;
  for (size_t first = 0; first < count; first += kLanes<double>) {
    const BoxBlock& block = objects[first / BoxBlock::kSize];
    const size_t at = first % BoxBlock::kSize;
    const Boxes object{load(block.x1 + at), load(block.y1 + at), load(block.x2 + at),
                       load(block.y2 + at), load(block.area + at)};
    const auto overlap = box_overlap(detection, object, load(block.is_crowd + at) != 0);
    for (uint64_t hits = bits(overlap >= min_overlap); hits != 0; hits &= hits - 1) {
      const size_t lane = __builtin_ctzll(hits);
      if (first + lane < count) out[written++] = {indices[first + lane], overlap[lane]};
    }
  }
  return written;
}

double pose_distances(const double* pose, const TargetBlock* targets, size_t count,
                      double* distances) {
  using Doubles = Vec<double>;
  const Doubles lanes = from_lanes<double>([](size_t lane) { return static_cast<double>(lane); });
  Doubles sums{};
  for (size_t first = 0; first < count; first += kLanes<double>) {
    const TargetBlock& block = targets[first / TargetBlock::kSize];
    const size_t at = first % TargetBlock::kSize;
    const auto gap = [&](size_t axis, const double* low, const double* high) {
      const Doubles point =
          from_lanes<double>([&](size_t lane) { return pose[block.offset[at + lane] + axis]; });
      return (max(point, load(low + at)) - point) + (point - min(point, load(high + at)));
    };
    const Doubles dx = gap(0, block.x1, block.x2), dy = gap(1, block.y1, block.y2);
    const Doubles squared = dx * dx + dy * dy, exponent = squared * load(block.falloff + at);
    store(distances + first, squared);
    const Doubles bound = 1 / (1 + exponent * (1 + exponent / 2));  // The series of exp, cut short.
    sums += lanes < static_cast<double>(count - first) ? bound : Doubles{};
  }
  double sum = 0;
  for (size_t lane = 0; lane < kLanes<double>; ++lane) sum += sums[lane];
  return sum;
}

}  // namespace

const CandidateKernels CandidateKernels::BOXSCORE_TARGET{simd::box_candidates,
                                                         simd::pose_distances};

}  // namespace boxscore::simd

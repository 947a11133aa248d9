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

}  // namespace

const CandidateKernels CandidateKernels::BOXSCORE_TARGET{simd::box_candidates};

}  // namespace boxscore::simd

// The pixel counts behind panoptic quality.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "simd/label_kernels.hpp"

namespace boxscore::counting {

// A map of segment ids. In one of colours, a label is 3 or 4 bytes and its id R + 256 G + 65536 B.
struct IdMap {
  simd::Labels labels;
  bool is_colour;
};

// Three numbers for each pair of ids that share a pixel: the truth's id, the predicted id and how
// many pixels they share. Pairs ascend by the truth's id, then by the predicted one.
std::vector<int64_t> count_id_pairs(IdMap truth, IdMap predicted, size_t pixels, bool use_threads);

}  // namespace boxscore::counting

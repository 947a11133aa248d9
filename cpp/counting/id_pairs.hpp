// The pixel counts behind panoptic quality.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "simd/label_kernels.hpp"

namespace boxscore::counting {

// Three numbers for each pair of ids that share a pixel: the truth's id, the predicted id and how
// many pixels they share. Pairs ascend by the truth's id, then by the predicted one.
std::vector<int64_t> count_id_pairs(simd::Labels truth, simd::Labels predicted, size_t pixels,
                                    bool use_threads);

}  // namespace boxscore::counting

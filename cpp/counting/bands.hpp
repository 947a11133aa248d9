// Counts the pixels in the boundary bands of two label maps, for boundary IoU and boundary PQ.
#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.hpp"
#include "counting/id_maps.hpp"
#include "masks/rle.hpp"

namespace boxscore::counting {

// A map whose ids are sorted into numbered regions, such as classes or segments. An id that the
// table lacks is in no region.
struct RegionMap {
  IdMap ids;
  IdTable regions;
};

struct RegionPair {
  int32_t truth, predicted;
};

struct BandOptions {
  masks::MaskSize size;
  double dilation_ratio;
  int32_t void_region;  // The true region of pixels without a label. They are in no union.
  // Whether a predicted region ends at void, so that what is predicted there plays no part.
  // Otherwise its band is that of the whole region.
  bool void_cuts_predictions;
};

struct BandOverlap {
  int64_t intersection, union_area;
};

// Returns the overlap of the two bands of each pair. No region's number may be negative.
Buffer<BandOverlap> count_band_overlaps(const RegionMap& truth, const RegionMap& predicted,
                                        std::span<const RegionPair> pairs,
                                        const BandOptions& options);

}  // namespace boxscore::counting

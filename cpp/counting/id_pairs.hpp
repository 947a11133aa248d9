// Counts the pixels that each true segment shares with each predicted one, for panoptic quality.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

#include "base/buffer.hpp"
#include "simd/label_kernels.hpp"

namespace boxscore::counting {

// A map of segment ids, which the caller owns.
struct IdMap {
  simd::Labels labels;
  bool is_color;  // Each label is a pixel of 3 or 4 bytes, whose id is R + 256 G + 65536 B.
};

struct IdPair {
  int64_t truth, predicted, pixels;

  auto operator<=>(const IdPair&) const = default;
};

// Returns each pair of ids that share a pixel, sorted by the true id and then the predicted one.
Buffer<IdPair> count_id_pairs(IdMap truth, IdMap predicted, size_t pixels, bool use_threads);

}  // namespace boxscore::counting

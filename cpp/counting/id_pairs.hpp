// Counts the pixels that each true segment shares with each predicted one, for panoptic quality.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

#include "base/buffer.hpp"
#include "counting/id_maps.hpp"

namespace boxscore::counting {

struct IdPair {
  int64_t truth, predicted, pixels;

  auto operator<=>(const IdPair&) const = default;
};

// Returns each pair of ids that share a pixel, sorted by the true id and then the predicted one.
Buffer<IdPair> count_id_pairs(IdMap truth, IdMap predicted, size_t pixels, bool use_threads);

}  // namespace boxscore::counting

#pragma once

#include <cstdint>
#include <span>

namespace boxscore::counting {

// Sorts `samples` by all but their lowest bit, only as far as quantiles need. The sample at each of
// `ranks`, which ascend, ends up in its sorted place, with its ties beside it, the smaller samples
// before them and the larger ones after. A binary search for a value between two neighbouring ranks
// then finds what it would after a full sort.
void sort_around(std::span<uint64_t> samples, std::span<const int64_t> ranks);

}  // namespace boxscore::counting

// The pass over every byte that turns an inflated PNG stream into samples.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace boxscore::counting {

// `stream` holds `height` rows, each a filter byte and the filtered pixels. Undoes the filters in
// place, leaving the rows packed at the front. `pixel_bytes` is 1, 2, 3 or 4.
void unfilter_rows(std::span<uint8_t> stream, size_t height, size_t pixel_bytes);

}  // namespace boxscore::counting

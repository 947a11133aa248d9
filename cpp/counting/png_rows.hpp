// The passes over every pixel that turn an inflated PNG stream into labels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "buffer.hpp"

namespace boxscore::counting {

// `stream` holds `height` rows, each a filter byte and the filtered pixels. Undoes the filters in
// place, leaving the rows packed at the front. `pixel_bytes` is 1, 2, 3 or 4.
void unfilter_rows(std::span<uint8_t> stream, size_t height, size_t pixel_bytes);

// R + 256 G + 65536 B for each pixel of `channels` >= 3 bytes.
Buffer<uint32_t> colour_ids(std::span<const uint8_t> pixels, size_t channels);

}  // namespace boxscore::counting

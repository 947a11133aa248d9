// Undoes the row filters of a PNG image: the one step of decoding that visits every byte and that
// no library offers by itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace boxscore::png {

// `stream` is the inflated data: `height` rows, each a filter byte and then the filtered pixels of
// `pixel_bytes` (1 to 4) bytes. Works in place, and leaves the rows packed at the front, without
// their filter bytes. Throws InputError if the sizes do not fit or a filter is unknown.
void unfilter_rows(std::span<uint8_t> stream, size_t height, size_t pixel_bytes);

}  // namespace boxscore::png

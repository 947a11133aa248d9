#include "io/png_rows.hpp"

#include <cstring>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "simd/dispatch.hpp"
#include "simd/png_kernels.hpp"

namespace boxscore::png {
namespace {

constexpr size_t kRowsBetweenInterruptChecks = 256;

// Returns the bytes of a row without its filter byte.
size_t checked_row_bytes(size_t stream_bytes, size_t height, size_t pixel_bytes) {
  if (pixel_bytes < 1 || pixel_bytes > 4) {
    throw_input_error("a pixel must have 1 to 4 bytes, got ", pixel_bytes);
  }
  const size_t stored_bytes = height == 0 ? 0 : stream_bytes / height;
  if (stored_bytes < 2 || (stored_bytes - 1) % pixel_bytes != 0) {
    throw_input_error("a PNG stream must hold rows of whole pixels");
  }
  return stored_bytes - 1;
}

}  // namespace

void unfilter_rows(std::span<uint8_t> stream, size_t height, size_t pixel_bytes) {
  const size_t row_bytes = checked_row_bytes(stream.size(), height, pixel_bytes);
  const auto unfilter = simd::kernels<simd::PngKernels>().unfilter[pixel_bytes - 1];

  // The kernel reads and writes past the ends of a row, so it works on three padded copies.
  constexpr size_t kMargin = simd::PngRows::kMargin;
  const size_t stride = (row_bytes / kMargin + 3) * kMargin;
  std::vector<uint8_t> scratch(3 * stride);
  uint8_t* const filtered = &scratch[kMargin];
  uint8_t* above = filtered + stride;
  uint8_t* row = above + stride;

  for (size_t y = 0; y < height; ++y) {
    const uint8_t* const stored = stream.data() + y * (row_bytes + 1);
    const auto filter = simd::PngFilter{stored[0]};
    if (filter > simd::PngFilter::paeth) {
      throw_input_error("a row has the unknown filter ", int{stored[0]});
    }
    std::memcpy(filtered, stored + 1, row_bytes);
    unfilter(filter, {filtered, above, row, row_bytes});
    std::memcpy(stream.data() + y * row_bytes, row, row_bytes);
    std::swap(row, above);
    if (y % kRowsBetweenInterruptChecks == 0) check_interrupt();
  }
}

}  // namespace boxscore::png

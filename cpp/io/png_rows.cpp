#include "io/png_rows.hpp"

#include <cstring>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "simd/dispatch.hpp"
#include "simd/png_kernels.hpp"

namespace boxscore::counting {

void unfilter_rows(std::span<uint8_t> stream, size_t height, size_t pixel_bytes) {
  using simd::PngFilter;
  constexpr size_t kMargin = simd::PngRows::kMargin, kRowsBetweenChecks = 256;
  const auto unfilter = simd::kernels<simd::PngKernels>().unfilter[pixel_bytes - 1];
  const size_t size = stream.size() / height - 1, stride = (size / kMargin + 3) * kMargin;
  std::vector<uint8_t> room(3 * stride);
  uint8_t *filtered = &room[kMargin], *above = filtered + stride, *row = above + stride;
  for (size_t y = 0; y < height; ++y) {
    const uint8_t* const stored = stream.data() + y * (size + 1);
    const auto filter = PngFilter{stored[0]};
    if (filter > PngFilter::paeth)
      throw_input_error("a row has the unknown filter ", int{stored[0]});
    std::memcpy(filtered, stored + 1, size);
    unfilter(filter, {filtered, above, row, size});
    std::memcpy(stream.data() + y * size, row, size);
    std::swap(row, above);
    if (y % kRowsBetweenChecks == 0) check_interrupt();
  }
}

}  // namespace boxscore::counting

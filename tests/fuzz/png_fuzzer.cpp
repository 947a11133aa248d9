// Input: a SIMD target, the bytes of a pixel, the height, and then the inflated rows of a PNG.
#include <algorithm>
#include <span>
#include <vector>

#include "base/errors.hpp"
#include "checks.hpp"
#include "io/png_rows.hpp"

namespace boxscore::fuzz {
namespace {

constexpr int kLastFilter = 4;

// The predictors as the PNG specification states them.
int predict(int filter, int left, int above, int corner) {
  if (filter == 0) return 0;
  if (filter == 1) return left;
  if (filter == 2) return above;
  if (filter == 3) return (left + above) / 2;
  const auto distance = [&](int value) { return std::abs(left + above - corner - value); };
  if (distance(left) <= distance(above) && distance(left) <= distance(corner)) return left;
  return distance(above) <= distance(corner) ? above : corner;
}

bool is_valid(std::span<const uint8_t> stream, size_t height, size_t pixel_bytes) {
  if (height == 0 || pixel_bytes < 1 || pixel_bytes > 4) return false;
  const size_t stride = stream.size() / height;
  if (stride < 2 || (stride - 1) % pixel_bytes != 0) return false;
  for (size_t y = 0; y < height; ++y) {
    if (stream[y * stride] > kLastFilter) return false;
  }
  return true;
}

std::vector<uint8_t> unfilter_plainly(std::span<const uint8_t> stream, size_t height,
                                      size_t pixel_bytes) {
  const size_t width = stream.size() / height - 1;
  std::vector<uint8_t> rows(height * width);
  for (size_t y = 0; y < height; ++y) {
    const auto stored = stream.subspan(y * (width + 1), width + 1);
    for (size_t x = 0; x < width; ++x) {
      const size_t at = y * width + x;
      const int left = x >= pixel_bytes ? rows[at - pixel_bytes] : 0;
      const int above = y > 0 ? rows[at - width] : 0;
      const int corner = x >= pixel_bytes && y > 0 ? rows[at - width - pixel_bytes] : 0;
      rows[at] = stored[x + 1] + predict(stored[0], left, above, corner);
    }
  }
  return rows;
}

void check_rows(std::span<const uint8_t> stream, size_t height, size_t pixel_bytes) {
  std::vector<uint8_t> unfiltered(stream.begin(), stream.end());
  try {
    png::unfilter_rows(unfiltered, height, pixel_bytes);
  } catch (const InputError&) {
    return require(!is_valid(stream, height, pixel_bytes));
  }
  require(is_valid(stream, height, pixel_bytes));
  const std::vector<uint8_t> expected = unfilter_plainly(stream, height, pixel_bytes);
  require(std::equal(expected.begin(), expected.end(), unfiltered.begin()));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < 3) return 0;
  choose_simd_target(data[0]);
  check_rows({data + 3, size - 3}, data[2] % 8, data[1] % 6);
  return 0;
}

}  // namespace boxscore::fuzz

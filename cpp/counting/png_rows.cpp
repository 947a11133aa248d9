#include "counting/png_rows.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "errors.hpp"
#include "parallel.hpp"

namespace boxscore::counting {
namespace {

enum Filter : uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

// Whichever neighbour is nearest to left + above - corner, ties going to the earlier.
int paeth(int left, int above, int corner) {
  const int to_left = std::abs(above - corner), to_above = std::abs(left - corner);
  const int to_corner = std::abs(left + above - 2 * corner);
  if (to_left <= to_above && to_left <= to_corner) return left;
  return to_above <= to_corner ? above : corner;
}

// Adds `predict(left, above, corner)` to each byte of the row.
//
// Every predictor is serial, but a label map is flat almost everywhere. Where a span has only zeros
// to add and the row above is flat, each of its pixels follows from its left neighbour by the same
// rule. So if the first repeats its neighbour all do, and the span is filled at once.
template <size_t kPixel, class Predict>
void add_predictions(uint8_t* row, const uint8_t* above, size_t size, const Predict& predict) {
  constexpr size_t kSpan = kPixel == 3 ? 24 : 16;
  constexpr uint8_t kZeros[kSpan] = {};
  uint8_t left[kPixel];
  for (size_t c = 0; c < kPixel; ++c) left[c] = row[c] += predict(0, above[c], 0);

  for (size_t i = kPixel; i < size;) {
    const auto is_flat = [&] {
      return i + kSpan <= size && std::memcmp(row + i, kZeros, kSpan) == 0 &&
             std::memcmp(above + i, above + i - kPixel, kSpan) == 0;
    };
    const auto repeats = [&] {
      for (size_t c = 0; c < kPixel; ++c) {
        if (predict(left[c], above[i + c], above[i + c]) != left[c]) return false;
      }
      return true;
    };
    if (is_flat() && repeats()) {
      uint8_t span[kSpan];
      for (size_t k = 0; k < kSpan; ++k) span[k] = left[k % kPixel];
      do {
        std::memcpy(row + i, span, kSpan);
        i += kSpan;
      } while (is_flat());
    }
    for (const size_t end = std::min(size, i + kSpan); i < end; i += kPixel) {
      for (size_t c = 0; c < kPixel; ++c) {
        left[c] = row[i + c] += predict(left[c], above[i + c], above[i + c - kPixel]);
      }
    }
  }
}

template <size_t kPixel>
void unfilter_row(uint8_t filter, uint8_t* row, const uint8_t* above, size_t size) {
  switch (filter) {
    case kNone:
      return;
    case kSub:
      return add_predictions<kPixel>(row, above, size, [](int left, int, int) { return left; });
    case kUp:
      for (size_t i = 0; i < size; ++i) row[i] += above[i];
      return;
    case kAverage:
      return add_predictions<kPixel>(row, above, size,
                                     [](int left, int up, int) { return (left + up) / 2; });
    case kPaeth:
      return add_predictions<kPixel>(row, above, size,
                                     [](int left, int up, int at) { return paeth(left, up, at); });
    default:
      refuse("a row has the unknown filter ", int{filter});
  }
}

}  // namespace

void unfilter_rows(std::span<uint8_t> stream, size_t height, size_t pixel_bytes) {
  constexpr decltype(&unfilter_row<1>) kByPixelBytes[] = {unfilter_row<1>, unfilter_row<2>,
                                                          unfilter_row<3>, unfilter_row<4>};
  constexpr size_t kRowsBetweenChecks = 256;
  const size_t size = stream.size() / height - 1;
  const std::vector<uint8_t> zeros(size);
  for (size_t y = 0; y < height; ++y) {
    const uint8_t* const stored = stream.data() + y * (size + 1);
    const uint8_t filter = stored[0];
    uint8_t* const row = stream.data() + y * size;
    std::memmove(row, stored + 1, size);
    kByPixelBytes[pixel_bytes - 1](filter, row, y == 0 ? zeros.data() : row - size, size);
    if (y % kRowsBetweenChecks == 0) check_interrupt();
  }
}

Buffer<uint32_t> colour_ids(std::span<const uint8_t> pixels, size_t channels) {
  static_assert(std::endian::native == std::endian::little);
  const size_t count = pixels.size() / channels;
  Buffer<uint32_t> ids(count);
  if (count == 0) return ids;
  // One four-byte load a pixel, but for the last, after which there may be no fourth byte.
  const uint8_t* pixel = pixels.data();
  uint32_t* const out = ids.data();
#pragma GCC unroll 8
  for (size_t i = 0; i < count - 1; ++i, pixel += channels) {
    uint32_t word = 0;
    std::memcpy(&word, pixel, sizeof word);
    out[i] = word & 0xFFFFFFU;
  }
  ids.back() = pixel[0] | pixel[1] << 8 | pixel[2] << 16;
  return ids;
}

}  // namespace boxscore::counting

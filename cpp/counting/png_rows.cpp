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
  const int other = to_above <= to_corner ? above : corner;
  return to_left <= std::min(to_above, to_corner) ? left : other;
}

// How many of `size` bytes, from the first, have nothing to add and lie under a repeated pixel.
template <size_t kPixel>
size_t flat_bytes(const uint8_t* row, const uint8_t* above, size_t size) {
  static_assert(std::endian::native == std::endian::little);
  const auto word = [](const uint8_t* bytes) {
    uint64_t value = 0;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  };
  size_t i = 0;
#pragma GCC unroll 2
  for (; i + 8 <= size; i += 8) {
    const uint64_t busy = word(row + i) | (word(above + i) ^ word(above + i - kPixel));
    if (busy != 0) return i + std::countr_zero(busy) / 8;
  }
  return i;
}

// Fills `size` bytes, a multiple of kPixel and at least kSpan, with copies of a pixel.
template <size_t kPixel, size_t kSpan>
void fill(uint8_t* row, size_t size, const uint8_t* pixel) {
  uint8_t span[kSpan];
  for (size_t k = 0; k < kSpan; k += kPixel) std::memcpy(span + k, pixel, kPixel);
  for (size_t i = 0; i + kSpan < size; i += kSpan) std::memcpy(row + i, span, kSpan);
  std::memcpy(row + size - kSpan, span, kSpan);
}

// Adds `predict(left, above, corner)` to each byte of the row.
//
// Every predictor is serial, but a label map is flat almost everywhere. In a flat stretch each
// pixel follows from its left neighbour by the same rule. So if the first repeats its neighbour all
// do, and the stretch is filled at once.
template <size_t kPixel, class Predict>
void add_predictions(uint8_t* row, const uint8_t* above, size_t size, const Predict& predict) {
  constexpr size_t kSpan = kPixel == 3 ? 24 : 16, kStep = 4 * kPixel;
  uint8_t left[kPixel];
  for (size_t c = 0; c < kPixel; ++c) left[c] = row[c] += predict(0, above[c], 0);

  const auto repeats = [&](const uint8_t* up) {
    for (size_t c = 0; c < kPixel; ++c) {
      if (predict(left[c], up[c], up[c]) != left[c]) return false;
    }
    return true;
  };
  for (size_t i = kPixel; i < size;) {
    const size_t flat = flat_bytes<kPixel>(row + i, above + i, size - i) / kPixel * kPixel;
    const size_t end = std::min(size, i + flat + kStep);
    if (flat >= kSpan && repeats(above + i)) {
      fill<kPixel, kSpan>(row + i, flat, left);
      i += flat;
    }
    for (; i < end; i += kPixel) {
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
    const uint8_t* const above = y == 0 || filter == kSub ? zeros.data() : row - size;
    kByPixelBytes[pixel_bytes - 1](filter, row, above, size);
    if (y % kRowsBetweenChecks == 0) check_interrupt();
  }
}

}  // namespace boxscore::counting

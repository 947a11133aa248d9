#include "simd/png_kernels.hpp"

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {

using Bytes = Vec<uint8_t>;
static_assert(kVectorBytes <= PngRows::kMargin);

// Returns the neighbor that is nearest to left + above - corner. Ties go to the earlier argument.
inline int paeth(int left, int above, int corner) {
  const int to_left = __builtin_abs(above - corner), to_above = __builtin_abs(left - corner);
  const int to_corner = __builtin_abs(left + above - 2 * corner);
  const int other = to_above <= to_corner ? above : corner;
  return to_left <= min(to_above, to_corner) ? left : other;
}

// Fills a vector with copies of one pixel.
template <size_t kPixelBytes>
inline Bytes copies_of(const uint8_t (&pixel)[kPixelBytes]) {
  uint32_t word = 0;
  for (size_t c = 0; c < 4; ++c) {
    word |= uint32_t{pixel[c % kPixelBytes]} << 8 * c;  // little-endian
  }
  const auto words = (Bytes)splat(word);
  if constexpr (4 % kPixelBytes == 0) return words;
  return [&]<size_t... kLane>(std::index_sequence<kLane...>) {
    return shuffle<(kLane / 4 * 4 + kLane % kPixelBytes)...>(words, words);
  }(std::make_index_sequence<kVectorBytes>{});
}

// Adds `predict(left, above, corner)` to each byte. `kUsesAbove` says whether the prediction
// depends on the row above.
//
// Each pixel depends on its left neighbor, which normally forces a serial loop. But where the
// filtered bytes are zero and the row above is flat, every pixel follows from its neighbor by the
// same rule. If the first such pixel equals its neighbor, then all do, and the stretch is filled a
// vector at a time. Label images consist mostly of such stretches.
template <size_t kPixelBytes, bool kUsesAbove, class Predict>
void add_predictions(PngRows rows, const Predict& predict) {
  constexpr size_t kSpan = kVectorBytes / kPixelBytes * kPixelBytes, kSerialBytes = 3 * kPixelBytes;
  const auto [filtered, above, out, size] = rows;
  const uint8_t* const corner = above - kPixelBytes;
  uint8_t left[kPixelBytes] = {};
  for (size_t i = 0; i < size;) {
    bool repeats = true;
    for (size_t c = 0; c < kPixelBytes; ++c)
      repeats &= predict(left[c], above[i + c], above[i + c]) == left[c];
    for (const Bytes flat = copies_of(left); repeats && i < size; i += kSpan) {
      store(out + i, flat);
      const Bytes steps = kUsesAbove ? load(above + i) ^ load(corner + i) : Bytes{};
      if (const uint64_t changes = bits((load(filtered + i) | steps) != 0)) {
        i += __builtin_ctzll(changes) / kPixelBytes * kPixelBytes;
        break;
      }
    }
    if (i >= size) break;
    for (const size_t end = i + kSerialBytes; i < end; i += kPixelBytes) {
      for (size_t c = 0; c < kPixelBytes; ++c) {
        left[c] = out[i + c] = filtered[i + c] + predict(left[c], above[i + c], corner[i + c]);
      }
    }
  }
}

template <size_t kPixelBytes>
void unfilter_row(PngFilter filter, PngRows rows) {
  switch (filter) {
    case PngFilter::none:
      std::memcpy(rows.out, rows.filtered, rows.size);
      return;
    case PngFilter::sub:
      return add_predictions<kPixelBytes, false>(rows, [](int left, int, int) { return left; });
    case PngFilter::up:
      for (size_t i = 0; i < rows.size; i += kVectorBytes)
        store(rows.out + i, load(rows.filtered + i) + load(rows.above + i));
      return;
    case PngFilter::average:
      return add_predictions<kPixelBytes, true>(
          rows, [](int left, int up, int) { return (left + up) / 2; });
    case PngFilter::paeth:
      return add_predictions<kPixelBytes, true>(
          rows, [](int left, int up, int corner) { return paeth(left, up, corner); });
  }
}

}  // namespace

const PngKernels PngKernels::BOXSCORE_TARGET{
    {unfilter_row<1>, unfilter_row<2>, unfilter_row<3>, unfilter_row<4>}};

}  // namespace boxscore::simd

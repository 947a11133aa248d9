#include "masks/rle.hpp"

#include "base/errors.hpp"
#include "simd/dispatch.hpp"
#include "simd/rle_kernels.hpp"

namespace boxscore::masks {
namespace {

using simd::RleKernels;

[[noreturn]] void throw_malformed_string(std::string_view text) {
  if (text.starts_with("b'") || text.starts_with("b\"")) {
    throw_input_error("RLE counts were saved as the repr of Python bytes (\"b'...'\"): ",
                      "save counts.decode(), not str(counts)");
  }
  const auto is_invalid = [](char letter) { return letter < '0' || letter > 'o'; };
  const auto invalid = std::find_if(text.begin(), text.end(), is_invalid);
  if (invalid != text.end()) {
    throw_input_error("RLE counts must hold characters from '0' to 'o', got byte ",
                      int{static_cast<uint8_t>(*invalid)}, " at position ", invalid - text.begin());
  }
  throw_input_error("RLE counts hold a number that is cut short or longer than ",
                    RleKernels::kMaxDigits, " characters");
}

}  // namespace

MaskSize checked_mask_size(int64_t height, int64_t width) {
  constexpr int64_t kMax = UINT32_MAX;
  if (height < 0 || width < 0)
    throw_input_error("mask size must not be negative, got ", height, " x ", width);
  if (height > kMax || width > kMax || static_cast<uint64_t>(height) * width > kMax) {
    throw_input_error("mask size must be below 2^32 pixels, got ", height, " x ", width);
  }
  return {static_cast<uint32_t>(height), static_cast<uint32_t>(width)};
}

MaskExtent measure_runs(std::span<const uint32_t> counts, MaskSize size) {
  const simd::RunTotals totals =
      simd::kernels<RleKernels>().totals(counts.data(), counts.size(), std::max(size.height, 1U));
  if (totals.pixels != size.pixels()) {
    throw_input_error("RLE counts must add up to the ", size.pixels(), " pixels of size ",
                      size.height, " x ", size.width, ", got ", totals.pixels);
  }
  if (totals.area == 0) return {};

  const auto is_blank = [&](size_t run) { return run % 2 == 0 || counts[run] == 0; };
  uint32_t first = 0, last = size.pixels() - 1;
  for (size_t run = 0; is_blank(run); ++run) first += counts[run];
  for (size_t run = counts.size() - 1; is_blank(run); --run) last -= counts[run];
  const bool wraps = totals.bottom > size.height;  // A run continues at the top of the next column.
  return {totals.area, first / size.height, wraps ? 0 : totals.top, last / size.height + 1,
          wraps ? size.height : totals.bottom};
}

void append_string_counts(std::string_view text, Buffer<uint32_t>& counts) {
  const size_t first = counts.size();
  counts.resize(first + text.size() + RleKernels::kPadding);
  const size_t parsed = simd::kernels<RleKernels>().parse(text.data(), text.size(), &counts[first]);
  if (parsed == RleKernels::kMalformed) throw_malformed_string(text);
  counts.resize(first + parsed);
}

MaskExtent append_string_runs(std::string_view text, MaskSize size, Buffer<uint32_t>& runs) {
  const size_t first = runs.size();
  append_string_counts(text, runs);
  return measure_runs(Runs(runs).subspan(first), size);
}

MaskExtent measure_string(std::string_view text, MaskSize size) {
  thread_local Buffer<uint32_t> scratch;  // Reused, so it stays in the cache.
  scratch.clear();
  return append_string_runs(text, size, scratch);
}

void append_string(Runs mask, Buffer<char>& text) {
  const size_t first = text.size();
  text.resize(first + mask.size() * RleKernels::kMaxDigits);
  char* out = text.data() + first;
  for (size_t run = 0; run < mask.size(); ++run) {
    // From the fourth run on, the string holds the difference from the run two back. It is written
    // five bits at a time, lowest first, with 32 added to every digit but the last.
    int64_t number = int64_t{mask[run]} - (run > 2 ? mask[run - 2] : 0);
    for (; number < -16 || number > 15; number >>= 5) {
      *out++ = static_cast<char>('0' + 32 + (number & 31));
    }
    *out++ = static_cast<char>('0' + (number & 31));
  }
  text.resize(out - text.data());
}

uint32_t shared_area(Runs a, Runs b) {
  if (a.size() < b.size()) std::swap(a, b);
  return simd::kernels<RleKernels>().shared_area(a.data(), a.size(), b.data(), b.size());
}

}  // namespace boxscore::masks

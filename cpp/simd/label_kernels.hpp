#pragma once

#include <cstddef>
#include <cstdint>

namespace boxscore::simd {

// Contiguous integers of any type. The caller owns them.
struct Labels {
  const void* data;
  size_t bytes;  // of one label: 1, 2, 4 or 8
  bool is_signed;
};

// Numbers labels so that a small table can be indexed by them. The `span` labels from `lowest` up
// get the codes from 0 up, an `outlier` beyond them gets `span`, and all others `span + 1`.
struct LabelWindow {
  int64_t lowest;
  uint16_t span;
  int64_t outlier;
};

// Runs of equal labels are marked in words of this many bits, one bit a label.
constexpr size_t kWordBits = 64;

struct LabelKernels {
  // Writes the codes of `count` labels, from the label at `first`.
  void (*encode)(Labels labels, size_t first, size_t count, LabelWindow window, uint16_t* codes);

  // Of `count` > 0 labels from `first`, sets the bit in `ends` of each that differs from the next.
  // Other bits, that of the last label among them, are left alone.
  void (*mark_run_ends)(Labels labels, size_t first, size_t count, uint64_t* ends);

  static const LabelKernels baseline, avx2, avx512;
};

// Calls `visit` with a pointer of the labels' own type.
template <class Visit>
static auto with_type(Labels labels, const Visit& visit) {
  const auto as = [&](auto signed_zero, auto unsigned_zero) {
    return labels.is_signed ? visit(static_cast<const decltype(signed_zero)*>(labels.data))
                            : visit(static_cast<const decltype(unsigned_zero)*>(labels.data));
  };
  if (labels.bytes == 1) return as(int8_t{}, uint8_t{});
  if (labels.bytes == 2) return as(int16_t{}, uint16_t{});
  if (labels.bytes == 4) return as(int32_t{}, uint32_t{});
  return as(int64_t{}, uint64_t{});
}

}  // namespace boxscore::simd

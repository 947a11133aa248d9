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

// Labels are compared a word at a time, one bit a label.
constexpr size_t kWordBits = 64;

// The most pixels that are taken at a time.
constexpr size_t kBlockPixels = 1024;

struct LabelKernels {
  // Writes the codes of `count` labels.
  void (*encode)(Labels labels, size_t count, LabelWindow window, uint16_t* codes);

  // Adds one to `counts[rows[i] * stride + columns[i]]` for each i < count <= kBlockPixels. Both
  // arrays are padded with one more element. Meanwhile it fetches up to `count` labels of each of
  // `upcoming` into the cache.
  void (*count_cells)(const uint16_t* rows, const uint16_t* columns, size_t count, uint16_t stride,
                      uint32_t* counts, const Labels (&upcoming)[2]);

  // Of `count` > 0 labels, sets the bit in `ends` of each that differs from the next.
  // Other bits, that of the last label among them, are left alone.
  void (*mark_run_ends)(Labels labels, size_t count, uint64_t* ends);

  // Writes R + 256 G + 65536 B for `count` pixels of `channels` bytes, which is 3 or 4.
  void (*colour_ids)(const uint8_t* pixels, size_t count, size_t channels, uint32_t* ids);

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

static inline Labels starting_at(Labels labels, size_t first) {
  return {static_cast<const char*>(labels.data) + first * labels.bytes, labels.bytes,
          labels.is_signed};
}

}  // namespace boxscore::simd

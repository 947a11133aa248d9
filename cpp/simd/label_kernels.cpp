#include "simd/label_kernels.hpp"

#include <limits>
#include <type_traits>

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {

// Labels are compared 64 at a time, so that the results fill one word with a bit for each.
constexpr size_t kWordBits = 64;

// Calls `visit` with the labels as unsigned integers of their own width.
template <class Visit>
void with_width(Labels labels, const Visit& visit) {
  if (labels.bytes == 1) return visit(static_cast<const uint8_t*>(labels.data));
  if (labels.bytes == 2) return visit(static_cast<const uint16_t*>(labels.data));
  if (labels.bytes == 4) return visit(static_cast<const uint32_t*>(labels.data));
  visit(static_cast<const uint64_t*>(labels.data));
}

// Calls `visit` with the labels in their own type.
template <class Visit>
void with_type(Labels labels, const Visit& visit) {
  with_width(labels, [&]<class T>(const T* data) {
    labels.is_signed ? visit(reinterpret_cast<const std::make_signed_t<T>*>(data)) : visit(data);
  });
}

constexpr size_t kPage = 4096;

// Prefetches the labels one page ahead, since the CPU's own prefetching stops at a page's end.
template <class T>
[[gnu::always_inline]] inline void prefetch_later_word(const T* labels) {
  for (size_t at = 0; at < kWordBits * sizeof(T); at += kCacheLine) prefetch<1>(labels, kPage + at);
}

// Returns the nearest value that a T can hold.
template <class T>
int64_t nearest(int64_t value) {
  constexpr int64_t kMin = int64_t{std::numeric_limits<T>::min()};
  constexpr int64_t kMax = sizeof(T) == 8 ? INT64_MAX : int64_t(std::numeric_limits<T>::max());
  return min(max(value, kMin), kMax);
}

// Computes the codes in the unsigned type `Lane`, since compilers vectorize the loop well only if
// all of it works at one width. Labels below the window wrap around to large offsets.
template <class Lane, class T>
void encode_as(const T* labels, size_t count, LabelWindow window, uint16_t* __restrict codes) {
  const int64_t low = nearest<T>(window.lowest);
  const auto last = static_cast<Lane>(nearest<T>(window.lowest + window.span - 1) - low);
  const auto low_code = static_cast<Lane>(low - window.lowest);
  const auto outlier = static_cast<Lane>(window.outlier - static_cast<uint64_t>(low));
  const Lane other_code = window.span + 1;
  const Lane outlier_code = nearest<T>(window.outlier) == window.outlier ? window.span : other_code;
  const auto code_of = [&](int64_t label) {
    const Lane offset = static_cast<Lane>(label) - static_cast<Lane>(low);
    const Lane inside = offset + low_code, outside = offset == outlier ? outlier_code : other_code;
    return static_cast<uint16_t>(offset <= last ? inside : outside);
  };
  size_t first = 0;
  for (; first + kWordBits <= count; first += kWordBits) {
    prefetch_later_word(labels + first);
    for (size_t i = 0; i < kWordBits; ++i) codes[first + i] = code_of(+labels[first + i]);
  }
  for (size_t i = first; i < count; ++i) codes[i] = code_of(+labels[i]);
}

void encode(Labels labels, size_t count, LabelWindow window, uint16_t* codes) {
  with_type(labels, [&]<class T>(const T* typed) {
    if constexpr (sizeof(T) == 1) {
      if (window.span >= UINT8_MAX) return encode_as<uint16_t>(typed, count, window, codes);
    }
    encode_as<std::make_unsigned_t<T>>(typed, count, window, codes);
  });
}

// Adds one for each pixel to one of the `kCounters` counters that start at `counts[cells[pixel]]`.
//
// Successive additions to one counter wait for each other. So the block is cut into strips, which
// tend to lie in different regions of the image, and the loop takes a pixel from each in turn.
// It calls `prefetch_at(pixel)` for every sixth pixel.
template <size_t kCounters, class Cell, class Prefetch>
void add_cells(const Cell* cells, size_t count, uint32_t* counts, const Prefetch& prefetch_at) {
  // With a power of two, the strips would often start in the same column of the image.
  constexpr size_t kStrips = 3 * kSplitCounters;
  const auto add = [&](size_t pixel, size_t turn) {
    ++counts[size_t{cells[pixel]} + turn % kCounters];
  };
  const auto add_strips = [&](auto length) {
    for (size_t i = 0; i < length; ++i) {
      prefetch_at(i * kStrips);
      prefetch_at(i * kStrips + kStrips / 2);
#pragma GCC unroll 16
      for (size_t strip = 0; strip < kStrips; ++strip) add(strip * length + i, strip);
    }
  };
  // A length that is known at compile time saves a register for each strip.
  if (count == kBlockPixels) {
    add_strips(std::integral_constant<size_t, kBlockPixels / kStrips>{});
  } else {
    add_strips(count / kStrips);
  }
  for (size_t i = count - count % kStrips; i < count; ++i) add(i, i);
}

void count_split(const uint16_t* rows, const uint16_t* columns, size_t count, uint16_t width,
                 uint32_t* split_table) {
  alignas(64) uint16_t cells[kBlockPixels];
  for (size_t i = 0; i < count; ++i) cells[i] = (rows[i] * width + columns[i]) * kSplitCounters;
  add_cells<kSplitCounters>(cells, count, split_table, [](size_t) {});
}

void merge_split(uint32_t* __restrict split_table, size_t cells, uint32_t* __restrict counts) {
  for (size_t cell = 0; cell < cells; ++cell) {
    for (size_t i = 0; i < kSplitCounters; ++i)
      counts[cell] += split_table[cell * kSplitCounters + i];
  }
  std::memset(split_table, 0, cells * kSplitCounters * sizeof *split_table);
}

// A large table has no room in the cache to split every cell. So only one cell is split, over the
// spare cells: the one that three sampled pixels suggest is the most common.
void count_plain(const uint16_t* rows, const uint16_t* columns, size_t count, uint16_t width,
                 uint32_t* counts, const Labels (&maps)[2]) {
  const auto cell_of = [&](size_t i) { return uint32_t{rows[i]} * width + columns[i]; };
  const uint32_t common = cell_of(cell_of(0) == cell_of(count / 2) ? 0 : count - 1);
  const uint32_t spare = uint32_t{width} * width;
  alignas(64) uint32_t cells[kBlockPixels];
  for (uint32_t i = 0; i < static_cast<uint32_t>(count); ++i) {
    cells[i] = cell_of(i) == common ? spare + i / uint32_t{kBlockPixels / kSpareCells} : cell_of(i);
  }
  // Adding to a large table is slow, which leaves time to fetch the next labels.
  add_cells<1>(cells, count, counts, [a = maps[0], b = maps[1]](size_t pixel) {
    prefetch<2>(a.data, 2 * kPage + pixel * a.bytes);
    prefetch<2>(b.data, 2 * kPage + pixel * b.bytes);
  });
  uint32_t spread = 0;
  for (size_t i = 0; i < kSpareCells; ++i) spread += counts[spare + i];
  std::memset(counts + spare, 0, kSpareCells * sizeof *counts);
  counts[common] += spread;
}

// Returns a bit for each of 64 labels: whether it differs from the next. Reads 65 labels.
template <class T>
uint64_t run_ends_of_word(const T* labels) {
  prefetch_later_word(labels);
  uint64_t word = 0;
  for (size_t lane = 0; lane < kWordBits; lane += kLanes<T>) {
    word |= bits(load(labels + lane) != load(labels + lane + 1)) << lane;
  }
  return word;
}

// Sets the bit of each pixel after which either map changes. The last pixel gets none.
template <class A, class B>
void mark_run_ends(const A* a, const B* b, size_t count, uint64_t* ends) {
  const auto word_at = [&](size_t i) { return run_ends_of_word(a + i) | run_ends_of_word(b + i); };
  const size_t pairs = count - 1;
  const size_t words = pairs / kWordBits;
  const size_t rest = pairs % kWordBits;
  for (size_t word = 0; word < words; ++word) ends[word] = word_at(word * kWordBits);
  if (words == 0) {
    for (size_t i = 0; i < rest; ++i)
      ends[0] |= uint64_t{a[i] != a[i + 1] || b[i] != b[i + 1]} << i;
  } else if (rest > 0) {  // A last word that overlaps the one before reads nothing past the end.
    ends[words] = word_at(pairs - kWordBits) >> (kWordBits - rest);
  }
}

// Writes the index of each set bit. Four 16-bit indices are packed into each store, so up to four
// entries after the last index are overwritten.
void list_bits(const uint64_t (&words)[kBlockPixels / kWordBits], uint16_t* indices) {
  constexpr uint64_t kFourOnes = 0x0001'0001'0001'0001;
  constexpr uint64_t kTopBit = uint64_t{1} << (kWordBits - 1);  // ctz is undefined for zero.
  uint64_t bases = 0;  // Four copies of the index of the word's first bit.
  for (uint64_t word : words) {
    uint16_t* next = indices;
    indices += __builtin_popcountll(word);
    do {
      uint64_t four = bases;  // little-endian
      for (size_t i = 0; i < 4; ++i, word &= word - 1) {
        four += static_cast<uint64_t>(__builtin_ctzll(word | kTopBit)) << (16 * i);
      }
      std::memcpy(next, &four, sizeof four);
      next += 4;
    } while (word != 0);
    bases += kWordBits * kFourOnes;
  }
}

bool find_runs(const Labels (&maps)[2], size_t count, size_t max_runs, Runs& runs) {
  uint64_t ends[kBlockPixels / kWordBits] = {};
  with_width(maps[0], [&](const auto* a) {
    with_width(maps[1], [&](const auto* b) { mark_run_ends(a, b, count, ends); });
  });
  size_t total = 1;
  for (const uint64_t word : ends) total += __builtin_popcountll(word);
  if (total > max_runs) return false;

  constexpr size_t kGroup = Runs::kGroup;
  uint16_t* const last_pixels = runs.last_pixels;
  list_bits(ends, last_pixels);
  for (size_t i = 0; i < kGroup; ++i) last_pixels[total - 1 + i] = count - 1;

  runs.count = total;
  runs.lengths[0] = last_pixels[0] + 1;
  for (size_t first = 0; first + 1 < total; first += kGroup) {
    for (size_t i = 0; i < kGroup; ++i)
      runs.lengths[first + i + 1] = last_pixels[first + i + 1] - last_pixels[first + i];
  }
  return true;
}

template <class T, class Out>
void copy_run_labels(const T* labels, const Runs& runs, Out* __restrict out) {
  for (size_t first = 0; first < runs.count; first += Runs::kGroup) {
    for (size_t i = 0; i < Runs::kGroup; ++i) out[first + i] = +labels[runs.last_pixels[first + i]];
  }
}

void run_labels(Labels labels, const Runs& runs, void* out) {
  with_width(labels,
             [&]<class T>(const T* typed) { copy_run_labels(typed, runs, static_cast<T*>(out)); });
}

void run_labels_int64(Labels labels, const Runs& runs, int64_t* out) {
  with_type(labels, [&](const auto* typed) { copy_run_labels(typed, runs, out); });
}

template <size_t kChannels>
void color_ids_of(const uint8_t* pixels, size_t count, uint32_t* ids) {
  using Bytes [[gnu::vector_size(16)]] = uint8_t;
  constexpr size_t kA = kChannels, kB = 2 * kChannels, kC = 3 * kChannels, kZero = sizeof(Bytes);
  size_t i = 0;
#pragma GCC unroll 4
  for (; i * kChannels + sizeof(Bytes) <= count * kChannels; i += 4) {
    Bytes bytes;
    std::memcpy(&bytes, pixels + i * kChannels, sizeof bytes);
    bytes = shuffle<0, 1, 2, kZero, kA, kA + 1, kA + 2, kZero, kB, kB + 1, kB + 2, kZero, kC,
                    kC + 1, kC + 2, kZero>(bytes, Bytes{});
    std::memcpy(ids + i, &bytes, sizeof bytes);
  }
  for (const uint8_t* pixel = pixels + i * kChannels; i < count; ++i, pixel += kChannels) {
    ids[i] = pixel[0] + 256U * pixel[1] + 65536U * pixel[2];
  }
}

void color_ids(const uint8_t* pixels, size_t count, size_t channels, uint32_t* ids) {
  (channels == 3 ? color_ids_of<3> : color_ids_of<4>)(pixels, count, ids);
}

}  // namespace

const LabelKernels LabelKernels::BOXSCORE_TARGET{
    simd::find_runs,   simd::run_labels,  simd::run_labels_int64, simd::encode,
    simd::count_split, simd::merge_split, simd::count_plain,      simd::color_ids};

}  // namespace boxscore::simd

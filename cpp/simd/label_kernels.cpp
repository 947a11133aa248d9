#include "simd/label_kernels.hpp"

#include <limits>
#include <type_traits>

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {

// Labels are taken a word at a time, so that comparing them gives one bit each.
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

// The processor's own prefetching stops at the end of a page.
template <class T>
[[gnu::always_inline]] inline void prefetch_later_word(const T* labels) {
  for (size_t at = 0; at < kWordBits * sizeof(T); at += kCacheLine) prefetch<1>(labels, kPage + at);
}

// The nearest value that a T can hold.
template <class T>
int64_t nearest(int64_t value) {
  constexpr int64_t kLeast = int64_t{std::numeric_limits<T>::min()};
  constexpr int64_t kMost = sizeof(T) == 8 ? INT64_MAX : int64_t(std::numeric_limits<T>::max());
  return min(max(value, kLeast), kMost);
}

// Compilers vectorise this loop well as long as all of it works at one width.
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

// Adding to one counter again and again waits on memory each time. So the pixels are taken in turn
// from places far apart, which tend to lie in different regions, and go in turn to the `kCounters`
// from `counts[cells[pixel]]` on. On the way it calls `passing(pixel)` for every sixth pixel.
template <size_t kCounters, class Cell, class Passing>
void add_cells(const Cell* cells, size_t count, uint32_t* counts, const Passing& passing) {
  constexpr size_t kPlaces = 3 * kShares;  // Powers of two would often fall in one column.
  const auto add = [&](size_t pixel, size_t turn) {
    ++counts[size_t{cells[pixel]} + turn % kCounters];
  };
  const auto add_places = [&](auto apart) {
    for (size_t i = 0; i < apart; ++i) {
      passing(i * kPlaces);
      passing(i * kPlaces + kPlaces / 2);
#pragma GCC unroll 16
      for (size_t place = 0; place < kPlaces; ++place) add(place * apart + i, place);
    }
  };
  // A constant distance saves a register for each place.
  count == kBlockPixels ? add_places(std::integral_constant<size_t, kBlockPixels / kPlaces>{})
                        : add_places(count / kPlaces);
  for (size_t i = count - count % kPlaces; i < count; ++i) add(i, i);
}

void count_in_shares(const uint16_t* rows, const uint16_t* columns, size_t count, uint16_t side,
                     uint32_t* shares) {
  alignas(64) uint16_t cells[kBlockPixels];
  for (size_t i = 0; i < count; ++i) cells[i] = (rows[i] * side + columns[i]) * kShares;
  add_cells<kShares>(cells, count, shares, [](size_t) {});
}

void collect_shares(uint32_t* __restrict shares, size_t cells, uint32_t* __restrict counts) {
  for (size_t cell = 0; cell < cells; ++cell) {
    for (size_t share = 0; share < kShares; ++share) counts[cell] += shares[cell * kShares + share];
  }
  std::memset(shares, 0, cells * kShares * sizeof *shares);
}

// The cell that is likely the most common one is spread over the spare cells instead.
void count_in_one(const uint16_t* rows, const uint16_t* columns, size_t count, uint16_t side,
                  uint32_t* counts, const Labels (&maps)[2]) {
  const auto cell_of = [&](size_t i) { return uint32_t{rows[i]} * side + columns[i]; };
  const uint32_t common = cell_of(cell_of(0) == cell_of(count / 2) ? 0 : count - 1);
  const uint32_t spare = uint32_t{side} * side;
  alignas(64) uint32_t cells[kBlockPixels];
  for (uint32_t i = 0; i < static_cast<uint32_t>(count); ++i) {
    cells[i] = cell_of(i) == common ? spare + i / uint32_t{kBlockPixels / kSpareCells} : cell_of(i);
  }
  // A large table is slow to add to, and the memory would lie idle meanwhile.
  add_cells<1>(cells, count, counts, [a = maps[0], b = maps[1]](size_t pixel) {
    prefetch<2>(a.data, 2 * kPage + pixel * a.bytes);
    prefetch<2>(b.data, 2 * kPage + pixel * b.bytes);
  });
  uint32_t spread = 0;
  for (size_t i = 0; i < kSpareCells; ++i) spread += counts[spare + i];
  std::memset(counts + spare, 0, kSpareCells * sizeof *counts);
  counts[common] += spread;
}

// One bit for each label of a word that differs from the next. Reads one label past the word.
template <class T>
uint64_t run_ends_of_word(const T* labels) {
  prefetch_later_word(labels);
  uint64_t word = 0;
  for (size_t lane = 0; lane < kWordBits; lane += kLanes<T>) {
    word |= bits(load(labels + lane) != load(labels + lane + 1)) << lane;
  }
  return word;
}

// Sets a bit for each pixel but the last after which either map changes.
template <class A, class B>
void mark_run_ends(const A* a, const B* b, size_t count, uint64_t* ends) {
  const auto word_at = [&](size_t i) { return run_ends_of_word(a + i) | run_ends_of_word(b + i); };
  const size_t pairs = count - 1, words = pairs / kWordBits, rest = pairs % kWordBits;
  for (size_t word = 0; word < words; ++word) ends[word] = word_at(word * kWordBits);
  if (words == 0) {
    for (size_t i = 0; i < rest; ++i)
      ends[0] |= uint64_t{a[i] != a[i + 1] || b[i] != b[i + 1]} << i;
  } else if (rest > 0) {  // A last word that overlaps the one before reads nothing past the end.
    ends[words] = word_at(pairs - kWordBits) >> (kWordBits - rest);
  }
}

// Writes the place of each set bit. It goes four at a time, so up to four more are overwritten.
void list_bits(const uint64_t (&words)[kBlockPixels / kWordBits], uint16_t* places) {
  constexpr uint64_t kEach = 0x0001'0001'0001'0001, kTop = uint64_t{1} << (kWordBits - 1);
  uint64_t bases = 0;
  for (uint64_t word : words) {
    uint16_t* next = places;
    places += __builtin_popcountll(word);
    do {
      uint64_t four = bases;  // little-endian
      for (size_t i = 0; i < 4; ++i, word &= word - 1) {
        four += static_cast<uint64_t>(__builtin_ctzll(word | kTop)) << (16 * i);
      }
      std::memcpy(next, &four, sizeof four);
      next += 4;
    } while (word != 0);
    bases += kWordBits * kEach;
  }
}

bool find_runs(const Labels (&maps)[2], size_t count, size_t most, Runs& runs) {
  uint64_t ends[kBlockPixels / kWordBits] = {};
  with_width(maps[0], [&](const auto* a) {
    with_width(maps[1], [&](const auto* b) { mark_run_ends(a, b, count, ends); });
  });
  size_t total = 1;
  for (const uint64_t word : ends) total += __builtin_popcountll(word);
  if (total > most) return false;

  constexpr size_t kGroup = Runs::kGroup;
  uint16_t* const lasts = runs.lasts;
  list_bits(ends, lasts);
  for (size_t i = 0; i < kGroup; ++i) lasts[total - 1 + i] = count - 1;

  runs.count = total;
  runs.lengths[0] = lasts[0] + 1;
  for (size_t first = 0; first + 1 < total; first += kGroup) {
    for (size_t i = 0; i < kGroup; ++i)
      runs.lengths[first + i + 1] = lasts[first + i + 1] - lasts[first + i];
  }
  return true;
}

template <class T, class Out>
void pick_as(const T* labels, const Runs& runs, Out* __restrict out) {
  for (size_t first = 0; first < runs.count; first += Runs::kGroup) {
    for (size_t i = 0; i < Runs::kGroup; ++i) out[first + i] = +labels[runs.lasts[first + i]];
  }
}

void pick(Labels labels, const Runs& runs, void* out) {
  with_width(labels, [&]<class T>(const T* typed) { pick_as(typed, runs, static_cast<T*>(out)); });
}

void pick_widened(Labels labels, const Runs& runs, int64_t* out) {
  with_type(labels, [&](const auto* typed) { pick_as(typed, runs, out); });
}

template <size_t kChannels>
void colour_ids_of(const uint8_t* pixels, size_t count, uint32_t* ids) {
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

void colour_ids(const uint8_t* pixels, size_t count, size_t channels, uint32_t* ids) {
  (channels == 3 ? colour_ids_of<3> : colour_ids_of<4>)(pixels, count, ids);
}

}  // namespace

const LabelKernels LabelKernels::BOXSCORE_TARGET{
    simd::find_runs,       simd::pick,           simd::pick_widened, simd::encode,
    simd::count_in_shares, simd::collect_shares, simd::count_in_one, simd::colour_ids};

}  // namespace boxscore::simd

#include "simd/label_kernels.hpp"

#include <limits>
#include <type_traits>

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {

// The nearest value that a T can hold.
template <class T>
int64_t nearest(int64_t value) {
  constexpr int64_t kLeast = int64_t{std::numeric_limits<T>::min()};
  constexpr int64_t kMost = sizeof(T) == 8 ? INT64_MAX : int64_t(std::numeric_limits<T>::max());
  return min(max(value, kLeast), kMost);
}

// Compilers vectorise this loop well as long as all of it works at one width.
template <class T>
void encode_as(const T* labels, size_t count, LabelWindow window, uint16_t* __restrict codes) {
  using Lane = std::make_unsigned_t<std::conditional_t<sizeof(T) == 1, int16_t, T>>;
  const int64_t low = nearest<T>(window.lowest);
  const auto last = static_cast<Lane>(nearest<T>(window.lowest + window.span - 1) - low);
  const auto low_code = static_cast<Lane>(low - window.lowest);
  const auto outlier = static_cast<Lane>(window.outlier - static_cast<uint64_t>(low));
  const Lane other_code = window.span + 1;
  const Lane outlier_code = nearest<T>(window.outlier) == window.outlier ? window.span : other_code;
  for (size_t i = 0; i < count; ++i) {
    const Lane offset = static_cast<Lane>(labels[i]) - static_cast<Lane>(low);
    const Lane inside = offset + low_code, outside = offset == outlier ? outlier_code : other_code;
    codes[i] = static_cast<uint16_t>(offset <= last ? inside : outside);
  }
}

void encode(Labels labels, size_t count, LabelWindow window, uint16_t* codes) {
  with_type(labels, [&](const auto* typed) { encode_as(typed, count, window, codes); });
}

// One bit for each label of a word that differs from the next. Reads one label past the word.
template <class T>
uint64_t run_ends_of_word(const T* labels) {
  uint64_t word = 0;
  for (size_t lane = 0; lane < kWordBits; lane += kLanes<T>) {
    word |= bits(load(labels + lane) != load(labels + lane + 1)) << lane;
  }
  return word;
}

// A word of pixels, each of which belongs to a cell of the table that is being counted.
struct Word {
  const uint16_t *rows, *columns;
  uint16_t stride;

  uint32_t cell(size_t pixel) const { return uint32_t{rows[pixel]} * stride + columns[pixel]; }

  template <class Difference>
  static uint64_t where_zero(const Difference& difference) {
    uint64_t word = 0;
    for (size_t lane = 0; lane < kWordBits; lane += kLanes<uint16_t>) {
      word |= bits(difference(lane) == 0) << lane;
    }
    return word;
  }

  // The pixels that end a run. The last always does, whatever is read after it.
  uint64_t run_ends() const {
    return uint64_t{1} << (kWordBits - 1) | ~where_zero([&](size_t i) {
             return (load(rows + i) ^ load(rows + i + 1)) |
                    (load(columns + i) ^ load(columns + i + 1));
           });
  }

  uint64_t alike(size_t pixel) const {
    return where_zero([&](size_t i) {
      return (load(rows + i) ^ rows[pixel]) | (load(columns + i) ^ columns[pixel]);
    });
  }
};

void count_by_runs(const Word& word, uint64_t ends, uint32_t* counts) {
  for (uint32_t start = 0; ends != 0; ends &= ends - 1) {
    const uint32_t last = __builtin_ctzll(ends);
    counts[word.cell(last)] += last + 1 - start;
    start = last + 1;
  }
}

// Adding to one counter again and again waits on memory each time. So the cell of a run is counted
// across the whole word at once, and only the speckles that are left go one by one.
void count_speckled(const Word& word, uint64_t ends, uint32_t* counts) {
  constexpr int kMostRegions = 3;
  uint32_t cells[kWordBits];
  for (size_t pixel = 0; pixel < kWordBits; ++pixel) cells[pixel] = word.cell(pixel);
  uint64_t in_runs = ~(ends | ends >> 1U | ends >> 2U | ends >> 3U);
  if (in_runs == 0) {
#pragma GCC unroll 16
    for (const uint32_t cell : cells) ++counts[cell];
    return;
  }
  uint64_t rest = ~uint64_t{0};
  for (int region = 0; region < kMostRegions && in_runs != 0; ++region) {
    const size_t pixel = __builtin_ctzll(in_runs);
    const uint64_t alike = word.alike(pixel);
    counts[cells[pixel]] += __builtin_popcountll(alike);
    in_runs &= ~alike;
    rest &= ~alike;
  }
  for (; rest != 0; rest &= rest - 1) ++counts[cells[__builtin_ctzll(rest)]];
}

void prefetch_word(const Labels& labels, size_t word) {
  constexpr size_t kCacheLine = 64;
  const size_t size = kWordBits * labels.bytes;
  const char* const start = static_cast<const char*>(labels.data) + word * size;
  for (size_t at = 0; at < size; at += kCacheLine) __builtin_prefetch(start + at);
}

void count_cells(const uint16_t* rows, const uint16_t* columns, size_t count, uint16_t stride,
                 uint32_t* counts, const Labels (&upcoming)[2]) {
  constexpr int kMostRuns = 16;  // a word; measured on the noisy maps of the benchmark
  const auto word_at = [&](size_t word) {
    return Word{rows + word * kWordBits, columns + word * kWordBits, stride};
  };
  // Finding all runs first lets the branches below, which often mispredict, resolve at once.
  const size_t words = count / kWordBits;
  uint64_t ends[kBlockPixels / kWordBits];
  for (size_t word = 0; word < words; ++word) ends[word] = word_at(word).run_ends();
  for (size_t word = 0; word < words; ++word) {
    for (const Labels& labels : upcoming) prefetch_word(labels, word);
    if (__builtin_popcountll(ends[word]) <= kMostRuns) {
      count_by_runs(word_at(word), ends[word], counts);
    } else {
      count_speckled(word_at(word), ends[word], counts);
    }
  }
  for (size_t pixel = 0; pixel < count % kWordBits; ++pixel) ++counts[word_at(words).cell(pixel)];
}

template <class T>
void mark_run_ends_as(const T* labels, size_t count, uint64_t* ends) {
  const size_t pairs = count - 1, words = pairs / kWordBits, rest = pairs % kWordBits;
  for (size_t word = 0; word < words; ++word) {
    ends[word] |= run_ends_of_word(labels + word * kWordBits);
  }
  if (words == 0) {
    for (size_t i = 0; i < rest; ++i) ends[0] |= uint64_t{labels[i] != labels[i + 1]} << i;
  } else if (rest > 0) {  // A last word that overlaps the one before reads nothing past the end.
    ends[words] |= run_ends_of_word(labels + pairs - kWordBits) >> (kWordBits - rest);
  }
}

void mark_run_ends(Labels labels, size_t count, uint64_t* ends) {
  with_type(labels, [&](const auto* typed) { mark_run_ends_as(typed, count, ends); });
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
    bytes = __builtin_shufflevector(bytes, Bytes{}, 0, 1, 2, kZero, kA, kA + 1, kA + 2, kZero, kB,
                                    kB + 1, kB + 2, kZero, kC, kC + 1, kC + 2, kZero);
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

const LabelKernels LabelKernels::BOXSCORE_TARGET{simd::encode, simd::count_cells,
                                                 simd::mark_run_ends, simd::colour_ids};

}  // namespace boxscore::simd

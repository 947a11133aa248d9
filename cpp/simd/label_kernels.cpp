#include "simd/label_kernels.hpp"

#include <limits>

#include "simd/vector.hpp"

namespace boxscore::simd {
namespace {

// The nearest value that a T can hold.
template <class T>
int64_t nearest(int64_t value) {
  constexpr int64_t kLeast = std::numeric_limits<T>::min();
  constexpr int64_t kMost = sizeof(T) == 8 ? INT64_MAX : int64_t(std::numeric_limits<T>::max());
  return min(max(value, kLeast), kMost);
}

// Compilers vectorise this loop for every instruction set, narrowing or widening as T requires.
template <class T>
void encode_as(const T* labels, size_t count, LabelWindow window, uint16_t* __restrict codes) {
  const auto low = static_cast<T>(nearest<T>(window.lowest));
  const auto high = static_cast<T>(nearest<T>(window.lowest + window.span - 1));
  const auto outlier = static_cast<T>(window.outlier);
  const auto shift = static_cast<uint16_t>(window.lowest);
  const uint16_t other_code = window.span + 1;
  const uint16_t outlier_code =
      nearest<T>(window.outlier) == window.outlier ? window.span : other_code;
  for (size_t i = 0; i < count; ++i) {
    const T label = labels[i];
    const uint16_t inside = static_cast<uint16_t>(label) - shift;
    const uint16_t outside = label == outlier ? outlier_code : other_code;
    codes[i] = (label >= low) & (label <= high) ? inside : outside;
  }
}

void encode(Labels labels, size_t first, size_t count, LabelWindow window, uint16_t* codes) {
  with_type(labels, [&](const auto* typed) { encode_as(typed + first, count, window, codes); });
}

// Reads one label past the word.
template <class T>
uint64_t run_ends_of_word(const T* labels) {
  uint64_t word = 0;
  for (size_t lane = 0; lane < kWordBits; lane += kLanes<T>) {
    word |= bits(load(labels + lane) != load(labels + lane + 1)) << lane;
  }
  return word;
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

void mark_run_ends(Labels labels, size_t first, size_t count, uint64_t* ends) {
  with_type(labels, [&](const auto* typed) { mark_run_ends_as(typed + first, count, ends); });
}

}  // namespace

const LabelKernels LabelKernels::BOXSCORE_TARGET{simd::encode, simd::mark_run_ends};

}  // namespace boxscore::simd

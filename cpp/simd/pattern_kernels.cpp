#include "simd/pattern_kernels.hpp"

#include "simd/decimal_batch.hpp"

namespace boxscore::simd {
namespace {

using Batch = DecimalBatch<PatternKernels::kMaxDecimals>;

void mark_non_digits(const char* text, size_t blocks, uint64_t* non_digits) {
  for (size_t block = 0; block < blocks; ++block) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(text) + 64 * block;
    uint64_t digits = 0;
    for (size_t at = 0; at < 64; at += kVectorBytes) {
      digits |= bits_within<'0', '9'>(load(bytes + at)) << at;
    }
    non_digits[block] = ~digits;
  }
}

[[gnu::always_inline]] inline bool is_at(const PatternStep& step, const char* text) {
#ifdef __AVX2__
  const auto load_32 = [](const char* from) { return _mm256_loadu_si256((const __m256i*)from); };
  const uint32_t same = _mm256_movemask_epi8(_mm256_cmpeq_epi8(load_32(text), load_32(step.text)));
#else
  const uint32_t same =
      bits(load(text) == load(step.text)) | bits(load(text + 16) == load(step.text + 16)) << 16;
#endif
  return (~same & step.compared_bits) == 0;
}

// Adds the decimal at offset `at` to `batch`, and moves past it. Returns false if there is none
// that fits a batch.
//
// Each decimal must be measured before the next can be found. Doing so in bits that were marked
// beforehand takes half as long as in the characters.
[[gnu::always_inline]] inline bool collect_decimal(MarkedText marked, size_t& at, Batch& batch,
                                                   size_t index) {
  if (marked.text[at] == '-') [[unlikely]] {
    batch.negate(index);
    ++at;
  }
  uint64_t non_digits = 0;
  std::memcpy(&non_digits, marked.non_digits + at / 8, sizeof non_digits);
  // These cut a decimal off after 31 characters. The digit that follows then breaks the pattern.
  constexpr uint64_t kSentinels = ~uint64_t{0} << 31;
  non_digits = non_digits >> at % 8 | kSentinels;

  const char* start = marked.text + at;
  const size_t whole = static_cast<unsigned>(__builtin_ctzll(non_digits));
  if (whole - 1 >= (*start == '0' ? 1 : kMaxWholeDigits)) [[unlikely]] {
    return false;
  }
  size_t length = whole, fraction = 0;
  if (start[whole] == '.') [[likely]] {
    length = static_cast<unsigned>(__builtin_ctzll(non_digits & (non_digits - 1)));
    fraction = length - whole - 1;
    if (fraction - 1 >= kMaxFractionDigits) [[unlikely]] {
      return false;
    }
  }
  batch.set(index, start + whole, whole, fraction);
  at += length;
  return true;
}

// Adds the decimals of one repeat to `batch` from `index` on, and moves `at` past the repeat.
// Returns false if the text does not follow the pattern.
[[gnu::always_inline]] inline bool collect_repeat(Pattern pattern, MarkedText marked, size_t& at,
                                                  Batch& batch, size_t index) {
  const PatternStep* end = pattern.steps + pattern.step_count;
  for (const PatternStep* step = pattern.steps; step != end; ++step) {
    prefetch<1>(marked.text, at + 512);
    if (!is_at(*step, marked.text + at)) [[unlikely]] {
      return false;
    }
    at += step->length;
    if (step->has_decimal && !collect_decimal(marked, at, batch, index++)) return false;
  }
  return true;
}

Repeats read_repeats(Pattern pattern, MarkedText text, size_t begin, size_t stop, double* values) {
  Batch batch;
  size_t starts[PatternKernels::kMaxDecimals + 1];
  starts[0] = begin;
  const size_t max_count = PatternKernels::kMaxDecimals / pattern.decimals;
  size_t count = 0;
  for (size_t at = begin; count < max_count && at < stop; starts[++count] = at) {
    if (!collect_repeat(pattern, text, at, batch, count * pattern.decimals)) break;
  }
  count = batch.convert(count * pattern.decimals, values) / pattern.decimals;
  return {starts[count], count};
}

}  // namespace

const PatternKernels PatternKernels::BOXSCORE_TARGET{simd::mark_non_digits, simd::read_repeats};

}  // namespace boxscore::simd

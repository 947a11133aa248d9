#include "simd/text_kernels.hpp"

#include "simd/decimal.hpp"

namespace boxscore::simd {
namespace {

// For each kind of character, a bit for each of 64 characters that is of that kind.
struct CharacterMasks {
  uint64_t digit = 0, zero = 0, minus = 0, dot = 0, comma = 0, bracket = 0, space = 0;
};

[[gnu::always_inline]] inline CharacterMasks classify(const char* text) {
  CharacterMasks masks;
#pragma GCC unroll 4
  for (size_t at = 0; at < 64; at += kVectorBytes) {
    const auto bytes = load(reinterpret_cast<const uint8_t*>(text) + at);
    masks.digit |= bits_within<'0', '9'>(bytes) << at;
    masks.zero |= bits_within<'0'>(bytes) << at;
    masks.minus |= bits_within<'-'>(bytes) << at;
    masks.dot |= bits_within<'.'>(bytes) << at;
    masks.comma |= bits_within<','>(bytes) << at;
    masks.bracket |= bits_within<']'>(bytes) << at;
    masks.space |=
        (bits_within<' '>(bytes) | bits_within<'\t', '\n'>(bytes) | bits_within<'\r'>(bytes)) << at;
  }
  return masks;
}

// Moves each bit of `marks` past the run of ones in `runs` that starts at it. This works because
// the carry of an addition travels along a run of ones.
uint64_t skip_runs(uint64_t marks, uint64_t runs) { return (marks + runs) & ~runs; }

// The items that lie wholly within 64 characters, with a bit for each in every mask.
struct Items {
  uint64_t starts;            // Of the digits, after any sign.
  uint64_t whole_ends, ends;  // Both are 0 if any item is not a plain decimal.
  bool may_continue;          // Whether the run may go on after these characters.
};

[[gnu::always_inline]] inline Items find_items(const char* text) {
  const CharacterMasks is = classify(text);
  const uint64_t other = ~(is.digit | is.minus | is.dot | is.comma | is.space);
  // The commas and brackets up to the first character that cannot be part of a run.
  const uint64_t stops = (is.comma | is.bracket) & (other ^ (other - 1));
  if (stops == 0) return {};

  // Follow the grammar from every comma at once.
  const uint64_t firsts = skip_runs(is.comma << 1 | 1, is.space);
  const uint64_t starts = firsts + (firsts & is.minus);
  const uint64_t whole_ends = skip_runs(starts, is.digit);
  const uint64_t fractions = (whole_ends & is.dot) << 1;
  const uint64_t ends = (whole_ends & ~is.dot) | skip_runs(fractions, is.digit);
  const uint64_t leading_zeros = (starts & is.zero) << 1 & is.digit;
  const uint64_t violations = ((starts | fractions) & ~is.digit) | (ends ^ stops) | leading_zeros;
  // Only what comes before the last stop counts.
  if (violations << __builtin_clzll(stops) != 0) return {};
  return {starts, whole_ends, stops, other == 0};
}

const char* skip_decimals(const char* text) {
  for (const char* end = text;; text = end + 1) {
    const Items items = find_items(text);
    if (items.ends != 0) end = text + 63 - __builtin_clzll(items.ends);
    if (!items.may_continue) return end;
  }
}

double negated_if(bool is_negative, double magnitude) {
  return __builtin_bit_cast(double,
                            __builtin_bit_cast(uint64_t, magnitude) | uint64_t{is_negative} << 63);
}

DecimalRun read_decimals(const char* text, double* values) {
  constexpr size_t kMaxPerBlock = 32;
  for (DecimalRun run{text, 0};; text = run.end + 1) {
    auto [starts, whole_ends, ends, may_continue] = find_items(text);
    for (; ends != 0; starts &= starts - 1, whole_ends &= whole_ends - 1, ends &= ends - 1) {
      const auto first = [&](uint64_t marks) {
        return text + static_cast<unsigned>(__builtin_ctzll(marks));
      };
      const char *start = first(starts), *end = first(ends);
      double magnitude = 0;
      if (!decimal_value(start, first(whole_ends), end, magnitude)) [[unlikely]]
        return run;
      values[run.count] = negated_if(start[-1] == '-', magnitude);
      run = {end, run.count + 1};
    }
    if (!may_continue || run.count + kMaxPerBlock > TextKernels::kMaxDecimals) return run;
  }
}

}  // namespace

const TextKernels TextKernels::BOXSCORE_TARGET{simd::skip_decimals, simd::read_decimals};

}  // namespace boxscore::simd

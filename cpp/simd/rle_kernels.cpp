#include "simd/rle_kernels.hpp"

#include "simd/scan.hpp"

namespace boxscore::simd {
namespace {

using Words = Vec<uint32_t>;
using Pairs = Vec<uint64_t>;  // A background run in the low half, and the foreground after it.
constexpr size_t kWords = kLanes<uint32_t>;

// Subtracting '0' from a character gives a digit. It holds five bits of a signed number, lowest
// bits first. The bit kMore is set in every digit but the last of its number.
constexpr int32_t kMore = 32;

// Writes the numbers that end among `count` digits and returns their end, or null if one is too
// long. Each lane assumes that a number ends at its digit, and reads backwards to its start.
uint32_t* read_numbers(const uint8_t* digits, size_t count, uint32_t* out) {
  // Always reading this many digits is cheaper than a mispredicted branch.
  constexpr size_t kUsualDigits = 4;
  for (size_t at = 0; at < count; at += kWords) {
    const Vec<int32_t> last = load_widened(digits + at);
    auto number = (Words)((last << 27) >> 27);
    Vec<int32_t> all_more = splat(kMore);
#pragma GCC unroll 7
    for (size_t back = 1; back <= RleKernels::kMaxDigits; ++back) {
      const Vec<int32_t> digit = load_widened(digits + at - back);
      all_more &= digit;
      if (back >= kUsualDigits && bits(all_more != 0) == 0) break;
      if (back == RleKernels::kMaxDigits) return nullptr;
      number = all_more != 0 ? number << 5 | ((Words)digit & 31) : number;
    }
    uint64_t ends = bits(last < kMore);
    if (count - at < kWords) ends &= (uint64_t{1} << (count - at)) - 1;
    out = store_chosen(out, number, ends);
  }
  return out;
}

size_t parse(const char* text, size_t length, uint32_t* runs) {
  constexpr size_t kBlock = 2048, kHistory = 8;
  alignas(kVectorBytes) uint8_t window[kVectorBytes + kBlock];
  uint8_t* const digits = window + kVectorBytes;
  std::memset(digits - kHistory, 0, kHistory);

  uint32_t* end = runs;
  for (size_t first = 0; first < length; first += kBlock) {
    if (first > 0) std::memcpy(digits - kHistory, digits + kBlock - kHistory, kHistory);
    const size_t count = length - first < kBlock ? length - first : kBlock;
    const auto* letters = reinterpret_cast<const uint8_t*>(text + first);
    size_t valid = 0;
    for (size_t at = 0; at < count; at += kVectorBytes) {
      const Vec<uint8_t> digit = load_some(letters + at, count - at) - '0';
      valid += __builtin_popcountll(bits(digit < 2 * kMore));
      store(digits + at, digit);
    }
    end = valid == count ? read_numbers(digits, count, end) : nullptr;
    if (end == nullptr) return RleKernels::kMalformed;
  }
  if (length > 0 && text[length - 1] >= '0' + kMore) return RleKernels::kMalformed;

  // From the fourth on, a number is the difference from the run two back.
  RunningSum<uint32_t, 2> sum;
  for (uint32_t* run = runs + 1; run < end; run += kWords) store(run, sum.add(load(run)));
  return end - runs;
}

RunTotals totals(const uint32_t* runs, size_t count, uint32_t height) {
  const Pairs heights = splat<uint64_t>(height), inverse = splat<uint64_t>(UINT32_MAX / height);
  RunningSum<uint64_t> position;
  Pairs area{};
  Words top = ~Words{}, bottom{};
  for (size_t at = 0; at < count; at += kWords) {
    const auto pair = (Pairs)load_some(runs + at, count - at);
    const Pairs length = pair >> 32;
    const Pairs start = position.add((pair & UINT32_MAX) + length) - length;
    // Dividing by multiplication can give one column too few. The `min` corrects the row for that.
    const Pairs column = multiply_low_halves(start, inverse) >> 32;
    auto row = (Words)(start - multiply_low_halves(column, heights));
    row = min(row, row - (Words)heights);
    const auto is_empty = (Words)length == 0;
    area += length;
    top = is_empty ? top : min(top, row);
    bottom = is_empty ? bottom : max(bottom, row + (Words)length);
  }
  RunTotals all{position.carried[0], 0, UINT32_MAX, 0};
  for (size_t lane = 0; lane < kWords; ++lane) {
    all.area += ((Words)area)[lane];
    all.top = min(all.top, top[lane]);
    all.bottom = max(all.bottom, bottom[lane]);
  }
  return all;
}

// The lanes alternate between the starts and the ends of the foreground runs of `many`. Once both
// are clamped to a run of `few`, end minus start is the number of pixels that the two runs share.
// The sums of starts and of ends may wrap around, because only their difference is used.
uint32_t shared_area(const uint32_t* many, size_t many_count, const uint32_t* few,
                     size_t few_count) {
  if (few_count < 2) return 0;
  const uint32_t* const last = few + (few_count / 2 - 1) * 2;
  uint32_t start = few[0], end = start + few[1];
  RunningSum<uint32_t> position;
  Words sums{};
  many_count -= many_count % 2;
  for (size_t at = 0; at < many_count; at += kWords) {
    const Words edges = position.add(load_some(many + at, many_count - at));
    const uint32_t reach = position.carried[0];
    while (true) {
      sums += min(max(edges, splat(start)), splat(end));
      if (end > reach || few == last) break;
      few += 2;
      start = end + few[0];
      end = start + few[1];
    }
    if (end <= reach) break;
  }
  uint32_t shared = 0;
  for (size_t lane = 0; lane < kWords; lane += 2) shared += sums[lane + 1] - sums[lane];
  return shared;
}

// Returns whether each of `kCount` pixels equals the one `step` before it.
template <size_t kCount>
inline bool repeats(const uint8_t* pixels, size_t step) {
  Vec<uint8_t> any{};
  for (size_t at = 0; at < kCount; at += kVectorBytes) {
    // With a step of 1, comparing with the first pixel avoids a load across two cache lines.
    any |= load(pixels + at) ^ (step == 1 ? splat(pixels[-1]) : load(pixels + at - step));
  }
  return bits(any != 0) == 0;
}

size_t changes(const uint8_t* pixels, size_t step, size_t begin, size_t end, uint32_t* out) {
  constexpr size_t kBlock = 4 * kVectorBytes;  // Most blocks hold no change, and are skipped.
  constexpr size_t kAhead = 4096;
  size_t written = 0;
  const auto scan = [&](size_t first, size_t count) {
    for (size_t at = first; at < first + count; at += kVectorBytes) {
      const size_t rest = first + count - at;
      const uint64_t here = bits(load_some(pixels + at, rest) == 0);
      const uint64_t before = bits(load_some(pixels + at - step, rest) == 0);
      for (uint64_t changed = here ^ before; changed != 0; changed &= changed - 1) {
        out[written++] = static_cast<uint32_t>(at + __builtin_ctzll(changed));
      }
    }
  };
  const size_t unaligned = -reinterpret_cast<uintptr_t>(pixels + begin) % kVectorBytes;
  size_t first = min(end, begin + unaligned);
  scan(begin, first - begin);
  for (; end - first >= kBlock; first += kBlock) {
    // Each change mispredicts a branch, which stops the processor from reading ahead by itself.
    for (size_t line = 0; line < kBlock; line += kCacheLine) {
      prefetch<1>(pixels + first, kAhead + line);
    }
    if (!repeats<kBlock>(pixels + first, step)) scan(first, kBlock);
  }
  scan(first, end - first);
  return written;
}

}  // namespace

const RleKernels RleKernels::BOXSCORE_TARGET{simd::parse, simd::totals, simd::shared_area,
                                             simd::changes};

}  // namespace boxscore::simd

#include "counting/quantiles.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "base/buffer.hpp"
#include "base/parallel.hpp"

namespace boxscore::counting {
namespace {

constexpr size_t kDigitBits = 11, kDigits = size_t{1} << kDigitBits;
constexpr size_t kFewSamples = 128;

// A radix sort from the top digit that descends only into buckets which hold a rank. `samples`
// starts at rank `first`.
void descend(std::span<uint64_t> samples, int64_t first, std::span<const int64_t> ranks,
             uint64_t* scratch) {
  if (samples.size() <= kFewSamples) return std::sort(samples.begin(), samples.end());
  check_interrupt();
  uint64_t differing = 0;
  for (const uint64_t sample : samples) differing |= sample ^ samples[0];
  if (differing <= 1) return;

  const size_t shift = std::max<size_t>(std::bit_width(differing), kDigitBits + 1) - kDigitBits;
  const auto digit = [shift](uint64_t sample) { return (sample >> shift) % kDigits; };
  std::vector<int64_t> next(kDigits);
  for (const uint64_t sample : samples) ++next[digit(sample)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), int64_t{0});
  for (const uint64_t sample : samples) scratch[next[digit(sample)]++] = sample;
  std::copy_n(scratch, samples.size(), samples.begin());

  int64_t begin = 0;
  for (const int64_t end : next) {
    size_t inside = 0;
    while (inside < ranks.size() && ranks[inside] < first + end) ++inside;
    if (inside > 0) {
      descend(samples.subspan(begin, end - begin), first + begin, ranks.first(inside), scratch);
    }
    ranks = ranks.subspan(inside);
    begin = end;
  }
}

}  // namespace

void sort_around(std::span<uint64_t> samples, std::span<const int64_t> ranks) {
  Buffer<uint64_t> scratch(samples.size());
  descend(samples, 0, ranks, scratch.data());
}

}  // namespace boxscore::counting

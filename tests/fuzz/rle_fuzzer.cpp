// Input: a byte that picks the instruction set, the height in two bytes, then a counts string.
#include <numeric>
#include <optional>

#include "base/errors.hpp"
#include "mask_checks.hpp"

namespace boxscore::fuzz {
namespace {

// The format, one character at a time.
std::optional<Buffer<uint32_t>> parse_plainly(std::string_view text) {
  Buffer<uint32_t> counts;
  int64_t number = 0, digits = 0;
  for (const char letter : text) {
    const int64_t digit = letter - '0';
    if (digit < 0 || digit > 63 || digits == 7) return std::nullopt;
    number += (digit & 31) << (5 * digits++);
    if ((digit & 32) != 0) continue;
    if ((digit & 16) != 0) number -= int64_t{1} << (5 * digits);
    if (counts.size() > 2) number += counts[counts.size() - 2];
    counts.push_back(static_cast<uint32_t>(number));
    number = digits = 0;
  }
  return digits == 0 ? std::optional(counts) : std::nullopt;
}

template <class Call>
bool throws_input_error(const Call& call) {
  try {
    call();
    return false;
  } catch (const InputError&) {
    return true;
  }
}

void check_string(std::string_view text, uint32_t height) {
  const auto expected = parse_plainly(text);
  Buffer<uint32_t> runs;
  require(throws_input_error([&] { append_string_counts(text, runs); }) == !expected);
  if (!expected) return;
  require(runs == *expected);

  // Take the narrowest image that holds the counts, and fill it with one more run.
  const uint64_t total = std::accumulate(runs.begin(), runs.end(), uint64_t{0});
  const uint64_t width = std::min<uint64_t>((total + height - 1) / height, UINT32_MAX / height);
  const MaskSize size = checked_mask_size(height, static_cast<int64_t>(width));
  require(throws_input_error([&] { measure_string(text, size); }) == (total != size.pixels()));
  if (total > size.pixels()) return;
  if (total < size.pixels()) runs.push_back(size.pixels() - total);
  check_mask(runs, size);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < 3) return 0;
  choose_simd_target(data[0]);
  check_string({reinterpret_cast<const char*>(data) + 3, size - 3}, 1 + data[1] + 256 * data[2]);
  return 0;
}

}  // namespace boxscore::fuzz

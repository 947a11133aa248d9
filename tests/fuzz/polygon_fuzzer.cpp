// Input: a byte that picks the instruction set, a byte each for the height, the width, the numbers
// in a part and their type, then the coordinates: doubles, or tenths in 16 bits.
#include <cmath>
#include <cstring>

#include "base/errors.hpp"
#include "mask_checks.hpp"
#include "masks/polygon.hpp"

namespace boxscore::fuzz {
namespace {

template <class T>
Buffer<double> read_numbers(std::span<const uint8_t> bytes, double divisor) {
  Buffer<double> numbers(bytes.size() / sizeof(T));
  for (size_t at = 0; at < numbers.size(); ++at) {
    T number;
    std::memcpy(&number, &bytes[at * sizeof(T)], sizeof(T));
    numbers[at] = number / divisor;
  }
  return numbers;
}

// Walks every step of an edge on the fine grid, as the format is defined, and flips the rest of a
// column wherever a step passes its middle.
void walk_edge(const double* a, const double* b, MaskSize size, Buffer<uint8_t>& by_column) {
  const auto rounded = [](double value) { return std::trunc(value + 0.5); };
  double from[] = {rounded(5 * a[0]), rounded(5 * a[1])};
  double to[] = {rounded(5 * b[0]), rounded(5 * b[1])};
  const size_t along = std::abs(to[0] - from[0]) < std::abs(to[1] - from[1]), across = 1 - along;
  if (from[along] > to[along]) std::swap(from, to);
  const double steps = to[along] - from[along];
  for (int step = 0; step < steps; ++step) {
    const double slope = (to[across] - from[across]) / steps;
    double low[2], high[2];
    low[along] = from[along] + step;
    high[along] = low[along] + 1;
    low[across] = rounded(from[across] + slope * step);
    high[across] = rounded(from[across] + slope * (step + 1));
    const double x = (std::min(low[0], high[0]) + 0.5) / 5 - 0.5;
    if (low[0] == high[0] || x != std::floor(x) || x < 0 || x >= size.width) continue;
    const double y = std::ceil(std::max((std::min(low[1], high[1]) + 0.5) / 5 - 0.5, 0.0));
    for (auto row = static_cast<size_t>(y); row < size.height; ++row) {
      by_column[static_cast<size_t>(x) * size.height + row] ^= 1;
    }
  }
}

Buffer<uint8_t> draw_plainly(const double* numbers, std::span<const size_t> offsets,
                             MaskSize size) {
  Buffer<uint8_t> all(size.pixels(), 0);
  for (size_t part = 1; part < offsets.size(); ++part) {
    Buffer<uint8_t> pixels(size.pixels(), 0);
    const double* const points = numbers + offsets[part - 1];
    const size_t count = (offsets[part] - offsets[part - 1]) / 2;
    for (size_t at = 0; at < count; ++at) {
      walk_edge(points + 2 * at, points + 2 * ((at + 1) % count), size, pixels);
    }
    for (size_t at = 0; at < all.size(); ++at) all[at] |= pixels[at];
  }
  return all;
}

void check_polygon(const Buffer<double>& numbers, size_t part_size, MaskSize size) {
  Buffer<size_t> offsets;
  for (size_t first = 0; first < numbers.size(); first += part_size) offsets.push_back(first);
  offsets.push_back(numbers.size());
  const auto lies_within = [&](double limit) {
    return std::all_of(numbers.begin(), numbers.end(),
                       [=](double number) { return std::abs(number) <= limit; });
  };

  Buffer<uint32_t> runs;
  try {
    PolygonRasterizer().append_runs(numbers.data(), offsets, size, runs);
  } catch (const InputError& error) {
    if (std::string_view(error.what()).starts_with("a polygon must be a list of parts")) {
      return require(offsets.size() > 3 && (part_size == 2 || lies_within(255)));
    }
    return require(numbers.empty() || !lies_within(PolygonRasterizer::kFarthestCoordinate));
  }
  require(std::find(runs.begin() + 1, runs.end(), 0) == runs.end());
  check_mask(runs, size);

  constexpr double kWalkable = 400;
  if (!lies_within(kWalkable)) return;
  Buffer<uint8_t> pixels(size.pixels());
  paint(runs, size, PixelOrder::by_column, pixels.data());
  require(pixels == draw_plainly(numbers.data(), offsets, size));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < 5) return 0;
  choose_simd_target(data[0]);
  const std::span<const uint8_t> rest(data + 5, size - 5);
  check_polygon(data[4] % 2 == 0 ? read_numbers<double>(rest, 1) : read_numbers<int16_t>(rest, 10),
                1 + data[3], checked_mask_size(data[1] % 64, data[2] % 64));
  return 0;
}

}  // namespace boxscore::fuzz

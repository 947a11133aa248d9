// pycocotools walks every step of every edge on a fine grid, and the mask changes wherever a step
// passes the middle of a pixel column. Here only those steps are computed, with the same rounding,
// so what lies outside the image costs nothing.
#include "masks/polygon.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "masks/merge.hpp"
#include "simd/dispatch.hpp"

namespace boxscore::masks {
namespace {

using simd::kFine;

// NOLINTNEXTLINE(bugprone-incorrect-roundings): negative values truncate upwards in pycocotools.
int64_t round_as_coco(double value) { return static_cast<int64_t>(value + 0.5); }

// Returns how many pixels, at most `size`, have their middles before a point of the fine grid.
uint32_t pixels_before(int64_t fine, uint32_t size) {
  return static_cast<uint64_t>(std::clamp<int64_t>(fine + 2, 0, kFine * size)) / kFine;
}

// Sorts the crossings of a column. Nearly all have two or four, which are sorted without branches.
void sort_column(uint32_t* begin, uint32_t* end) {
  const auto order = [begin](size_t a, size_t b) {
    const uint32_t first = begin[a], second = begin[b];
    begin[a] = first < second ? first : second;
    begin[b] = first < second ? second : first;
  };
  if (end - begin == 2) return order(0, 1);
  if (end - begin != 4) return std::sort(begin, end);
  order(0, 1);
  order(2, 3);
  order(0, 2);
  order(1, 3);
  order(1, 2);
}

// Throws for a list of points or of pixel rows. Both are nested lists of numbers, like a polygon,
// but as polygons they would silently cover nothing.
void check_not_points_or_pixels(const double* coordinates, std::span<const size_t> offsets) {
  constexpr size_t kMinPoints = 3, kMinRows = 8;
  const size_t parts = offsets.size() - 1, length = offsets[1] - offsets[0];
  const auto differs = [=](size_t begin, size_t end) { return end - begin != length; };
  if (parts < kMinPoints || length == 0 ||
      std::adjacent_find(offsets.begin(), offsets.end(), differs) != offsets.end()) {
    return;
  }
  if (length == 2) {
    throw_input_error(
        "a polygon must be a list of parts, got a list of points: write [[x, y, x, y, ...]]");
  }
  const auto is_pixel = [](double value) { return (value >= 0 && value <= 1) || value == 255; };
  if (parts >= kMinRows &&
      std::all_of(coordinates + offsets.front(), coordinates + offsets.back(), is_pixel)) {
    throw_input_error("a polygon must be a list of parts, got ", parts, " x ", length,
                      " pixels: make an RLE of them with boxscore.masks.encode");
  }
}

}  // namespace

void PolygonRasterizer::append_runs(const double* coordinates, std::span<const size_t> offsets,
                                    MaskSize size, Buffer<uint32_t>& runs) {
  if (offsets.size() < 2)
    throw_input_error("segmentation is empty: a polygon needs at least one part");
  check_not_points_or_pixels(coordinates, offsets);
  crossings_ = 0;
  append_merged(offsets.size() - 1, size, Merge::unite, runs, [&](size_t part) {
    append_part({coordinates + offsets[part], coordinates + offsets[part + 1]}, size, runs);
  });
}

void PolygonRasterizer::append_part(std::span<const double> part, MaskSize size,
                                    Buffer<uint32_t>& runs) {
  const size_t first = runs.size();
  round_vertices(part, size);
  if (vertices_.size() >= 3) {
    vertices_.push_back(vertices_.front());
    runs.resize(first + count_crossings());
    uint32_t* const crossings = runs.data() + first;
    trace_edges(runs.size() - first, size.height, crossings);
    uint32_t begin = 0;
    for (const uint32_t end : slots_) {
      sort_column(crossings + begin, crossings + end);
      begin = end;
    }
  }
  changes_to_runs(runs, first, size);
}

void PolygonRasterizer::round_vertices(std::span<const double> part, MaskSize size) {
  const auto to_fine = [](double value) {
    if (!(std::abs(value) <= kFarthestCoordinate)) {
      throw_input_error("polygon coordinates must lie within ", kFarthestCoordinate,
                        " of zero, got ", value);
    }
    return round_as_coco(kFine * value);
  };
  vertices_.resize(part.size() / 2);
  for (size_t at = 0; at < vertices_.size(); ++at) {
    const int64_t x = to_fine(part[2 * at]), y = to_fine(part[2 * at + 1]);
    vertices_[at] = {static_cast<double>(x), static_cast<double>(y), pixels_before(x, size.width)};
  }
}

// Returns how often the edges cross a column. Also sets `slots_` to where each column's crossings
// start, so that they are written sorted by column.
size_t PolygonRasterizer::count_crossings() {
  size_t count = 0;
  uint32_t right = left_ = vertices_.front().column;
  for (size_t edge = 1; edge < vertices_.size(); ++edge) {
    const uint32_t from = vertices_[edge - 1].column, to = vertices_[edge].column;
    count += std::max(from, to) - std::min(from, to);
    left_ = std::min(left_, to);
    right = std::max(right, to);
  }
  crossings_ += count;
  if (crossings_ > kMaxCrossings) {
    throw_input_error("the edges of a polygon may cross pixel columns at most ", kMaxCrossings,
                      " times");
  }

  slots_.assign(right - left_ + 1, 0);
  for (size_t edge = 1; edge < vertices_.size(); ++edge) {
    const uint32_t from = vertices_[edge - 1].column, to = vertices_[edge].column;
    ++slots_[std::min(from, to) - left_];
    --slots_[std::max(from, to) - left_];
  }
  uint32_t open_edges = 0, next = 0;
  for (uint32_t& slot : slots_) {
    open_edges += slot;
    slot = next;
    next += open_edges;
  }
  return count;
}

// Writes the pixel of each crossing to the next slot of its column.
void PolygonRasterizer::trace_edges(size_t count, uint32_t height, uint32_t* pixels) {
  traced_.resize(count + simd::PolygonKernels::kPadding);
  simd::kernels<simd::PolygonKernels>().cross_columns(vertices_.data(), vertices_.size(), height,
                                                      traced_.data());
  const uint32_t left = left_;
  for (const auto [pixel, column] : std::span(traced_).first(count)) {
    pixels[slots_[column - left]++] = pixel;
  }
}

}  // namespace boxscore::masks

#include "simd/box_kernels.hpp"

#include "simd/box_overlap.hpp"

namespace boxscore::simd {
namespace {

template <class T>
bool are_within(const T* values, size_t count, T limit) {
  for (size_t at = 0; at < count; at += kLanes<T>) {
    if (bits(~(abs(load_some(values + at, count - at)) <= limit)) != 0) return false;
  }
  return true;
}

// A box along one axis. The two values that its format stores are copied exactly.
template <class V>
struct Extent {
  V low, high, center, size;
};

template <class V>
inline Extent<V> extent(BoxFormat format, V first, V second) {
  if (format == BoxFormat::xyxy) return {first, second, (first + second) / 2, second - first};
  if (format == BoxFormat::xywh) return {first, first + second, first + second / 2, second};
  return {first - second / 2, first + second / 2, first, second};
}

// Loads the vector that starts at index `at`. Lanes past the first `count` values are zero.
template <class T>
inline Vec<T> load_part(const T* values, size_t at, size_t count) {
  return at < count ? load_some(values + at, count - at) : Vec<T>{};
}

// Gathers the first (kHalf = 0) or last (kHalf = 1) two numbers of each box in `front` and `back`.
// It is its own inverse: applied to the two halves, it restores `front` or `back`.
template <size_t kHalf, class V>
inline V halves(V front, V back) {
  constexpr size_t kWidth = sizeof front / sizeof front[0];
  if constexpr (kWidth == 2) {
    return kHalf == 0 ? front : back;
  } else {
    return [&]<size_t... kLane>(std::index_sequence<kLane...>) {
      return shuffle<((kLane & ~size_t{2}) + 2 * kHalf + (kLane & 2) / 2 * kWidth)...>(front, back);
    }(std::make_index_sequence<kWidth>{});
  }
}

template <class T>
inline auto is_valid_coordinate(Vec<T> values) {
  return abs(values) <= static_cast<T>(kLargestCoordinate);
}

// `ahead` is loaded two numbers after `values`. So in the lanes where `values` holds the first two
// numbers of a box, `ahead` holds its last two, and no shuffle is needed to get its sides.
template <class T>
BoxFaults find_faults(const T* boxes, size_t count, BoxFormat format) {
  using V = Vec<T>;
  constexpr size_t kStep = kLanes<T> < 4 ? 4 : kLanes<T>;
  auto are_valid = V{} == 0;
  V shortest_side{};
  const auto inspect = [&](V values, V ahead) {
    are_valid &= is_valid_coordinate<T>(values);
    if constexpr (kLanes<T> < kStep) are_valid &= is_valid_coordinate<T>(ahead);
    shortest_side = min(shortest_side, extent(format, values, ahead).size);
  };
  const size_t size = 4 * count;
  size_t at = 0;
  for (; at + kStep < size; at += kStep) inspect(load(boxes + at), load(boxes + at + 2));
  inspect(load_part(boxes, at, size), load_part(boxes, at + 2, size));

  constexpr uint64_t kFirstTwoOfEachBox = 0x3333;
  return {bits(~are_valid) != 0, (bits(shortest_side < 0) & kFirstTwoOfEachBox) != 0};
}

template <class T>
bool convert(const T* boxes, size_t count, BoxFormat from, BoxFormat to, T* out) {
  using V = Vec<T>;
  const size_t size = 4 * count;
  auto are_valid = V{} == 0;
  for (size_t at = 0; at < size; at += 2 * kLanes<T>) {
    const size_t next = at + kLanes<T>;
    const V front = load_part(boxes, at, size), back = load_part(boxes, next, size);
    are_valid &= is_valid_coordinate<T>(front) & is_valid_coordinate<T>(back);
    const Extent<V> axes = extent(from, halves<0>(front, back), halves<1>(front, back));
    const V first = to == BoxFormat::cxcywh ? axes.center : axes.low;
    const V second = to == BoxFormat::xyxy ? axes.high : axes.size;
    store_some(out + at, halves<0>(first, second), size - at);
    if (next < size) store_some(out + next, halves<1>(first, second), size - next);
  }
  return bits(~are_valid) == 0;
}

template <class T>
struct Boxes : BoxLanes<Vec<T>> {
  Vec<T> aspect;  // The angle of the diagonal, for CIoU only.
};

// Loads up to a vector's worth of the `count` rows, one box per lane. A negative size becomes zero.
template <OverlapKind kKind, class T>
[[gnu::always_inline]] inline Boxes<T> load_boxes(BoxFormat format, const T* rows, size_t count) {
  using V = Vec<T>;
  const auto part = [&](size_t at) { return load_part(rows, at, 4 * count); };
  const V p = part(0), q = part(kLanes<T>), r = part(2 * kLanes<T>), s = part(3 * kLanes<T>);
  // Taking every other number separates x from y. Doing so again separates an axis's two numbers.
  const auto axis = [&](V front, V back) {
    return extent(format, every_other<0>(front, back), every_other<1>(front, back));
  };
  const Extent<V> x = axis(every_other<0>(p, q), every_other<0>(r, s));
  const Extent<V> y = axis(every_other<1>(p, q), every_other<1>(r, s));
  const V width = max(x.size, V{}), height = max(y.size, V{});
  V aspect{};
  if constexpr (kKind == OverlapKind::ciou) {
    aspect = from_lanes<T>(
        [&](size_t lane) { return static_cast<T>(__builtin_atan2(width[lane], height[lane])); });
  }
  return {{x.low, y.low, max(x.low, x.high), max(y.low, y.high), width * height}, aspect};
}

// Copies the box in one lane to all lanes.
template <class T>
inline Boxes<T> splat_box(const Boxes<T>& boxes, size_t lane) {
  return {{splat(boxes.x1[lane]), splat(boxes.y1[lane]), splat(boxes.x2[lane]),
           splat(boxes.y2[lane]), splat(boxes.area[lane])},
          splat(boxes.aspect[lane])};
}

// The formulas, their order of operations and the epsilon are those of torchvision.
template <OverlapKind kKind, class T>
[[gnu::always_inline]] inline Vec<T> overlap(const Boxes<T>& a, const Boxes<T>& b) {
  using V = Vec<T>;
  if constexpr (kKind == OverlapKind::ios) return share_of_smaller(a, b, intersection(a, b));
  const V iou = box_overlap(a, b, kKind == OverlapKind::ioa);
  if constexpr (kKind == OverlapKind::iou || kKind == OverlapKind::ioa) return iou;

  const V hull_width = max(a.x2, b.x2) - min(a.x1, b.x1);
  const V hull_height = max(a.y2, b.y2) - min(a.y1, b.y1);
  const V hull = hull_width * hull_height;
  const V united = union_area(a, b, intersection(a, b));
  if constexpr (kKind == OverlapKind::giou) return iou - share(hull - united, hull);

  constexpr T kEpsilon = 1e-7;
  const V dx = (a.x1 + a.x2) / 2 - (b.x1 + b.x2) / 2, dy = (a.y1 + a.y2) / 2 - (b.y1 + b.y2) / 2;
  const V diagonal = hull_width * hull_width + hull_height * hull_height + kEpsilon;
  const V diou = iou - (dx * dx + dy * dy) / diagonal;
  if constexpr (kKind == OverlapKind::diou) return diou;

  constexpr T kFourOverPiSquared = 0.4052847345693511;
  const V mismatch = kFourOverPiSquared * ((a.aspect - b.aspect) * (a.aspect - b.aspect));
  return diou - share(mismatch, 1 - iou + mismatch + kEpsilon) * mismatch;
}

template <class T>
inline void store_strided(T* to, size_t stride, Vec<T> vector, size_t count) {
  if (stride == 1) return store_some(to, vector, count);
  for (size_t lane = 0; lane < count; ++lane) to[lane * stride] = vector[lane];
}

// Calls `run` with `kind` as its template argument, so that loops do not branch on it.
template <class Run>
inline void with_kind(OverlapKind kind, const Run& run) {
  using enum OverlapKind;
  if (kind == iou) return run.template operator()<iou>();
  if (kind == giou) return run.template operator()<giou>();
  if (kind == diou) return run.template operator()<diou>();
  if (kind == ciou) return run.template operator()<ciou>();
  if (kind == ios) return run.template operator()<ios>();
  run.template operator()<ioa>();
}

template <class T>
void overlap_tile(OverlapKind kind, BoxFormat format, const T* a, size_t rows, const T* b,
                  size_t columns, T* out, size_t stride) {
  constexpr size_t kWidth = kLanes<T>;
  with_kind(kind, [=]<OverlapKind kKind>() {
    Boxes<T> column_boxes[BoxFunctions<T>::kTileColumns / kWidth];
    for (size_t at = 0; at < columns; at += kWidth) {
      column_boxes[at / kWidth] = load_boxes<kKind>(format, b + 4 * at, columns - at);
    }
    const size_t whole = columns / kWidth, rest = columns % kWidth;
    for (size_t first = 0; first < rows; first += kWidth) {
      const Boxes<T> row_boxes = load_boxes<kKind>(format, a + 4 * first, rows - first);
      const size_t lanes = min(kWidth, rows - first);
      // So narrow a row would leave most lanes idle, so the vectors run down the columns.
      if (columns <= kWidth / 2) {
        for (size_t column = 0; column < columns; ++column) {
          const Vec<T> overlaps = overlap<kKind>(row_boxes, splat_box(column_boxes[0], column));
          store_strided(out + first * stride + column, stride, overlaps, lanes);
        }
        continue;
      }
      for (size_t lane = 0; lane < lanes; ++lane) {
        const Boxes<T> box = splat_box(row_boxes, lane);
        T* row = out + (first + lane) * stride;
        for (size_t at = 0; at < whole; ++at, row += kWidth) {
          store(row, overlap<kKind>(box, column_boxes[at]));
        }
        if (rest != 0) store_first(row, overlap<kKind>(box, column_boxes[whole]), rest);
      }
    }
  });
}

template <class T>
void overlap_pairs(OverlapKind kind, BoxFormat format, const T* a, const T* b, size_t count,
                   T* out) {
  with_kind(kind, [=]<OverlapKind kKind>() {
    for (size_t at = 0; at < count; at += kLanes<T>) {
      const Vec<T> overlaps = overlap<kKind>(load_boxes<kKind>(format, a + 4 * at, count - at),
                                             load_boxes<kKind>(format, b + 4 * at, count - at));
      store_some(out + at, overlaps, count - at);
    }
  });
}

template <class T>
constexpr BoxFunctions<T> kFunctions{are_within<T>, find_faults<T>, convert<T>, overlap_tile<T>,
                                     overlap_pairs<T>};

}  // namespace

const BoxKernels BoxKernels::BOXSCORE_TARGET{kFunctions<float>, kFunctions<double>};

}  // namespace boxscore::simd

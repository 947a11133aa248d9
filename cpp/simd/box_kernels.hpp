// Kernels that check, convert and compare upright boxes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace boxscore::simd {

enum class BoxFormat : uint8_t { xyxy, xywh, cxcywh };
enum class OverlapKind : uint8_t { iou, giou, diou, ciou, ioa, ios };

// Up to this magnitude, areas and squared diagonals are finite even in float32.
constexpr double kLargestCoordinate = 1e18;

// What a pass over some boxes found wrong with them.
struct BoxFaults {
  bool has_invalid_coordinate;  // NaN, or larger in magnitude than kLargestCoordinate.
  bool has_negative_side;
};

// Boxes arrive as rows of four numbers. No buffer needs padding.
template <class T>
struct BoxFunctions {
  // A matrix is filled in tiles. The boxes of a tile's columns fit in the first-level cache.
  static constexpr size_t kTileRows = 128, kTileColumns = 2048 / sizeof(T);

  // Returns whether no value is NaN or larger in magnitude than `limit`.
  bool (*are_within)(const T* values, size_t count, T limit);

  BoxFaults (*find_faults)(const T* boxes, size_t count, BoxFormat format);

  // Converts `count` boxes, and returns whether all coordinates were valid. That check is free,
  // because the speed is limited by memory.
  bool (*convert)(const T* boxes, size_t count, BoxFormat from, BoxFormat to, T* out);

  // out[i * stride + j] is the overlap of a[i] and b[j], for at most one tile.
  void (*overlap_tile)(OverlapKind kind, BoxFormat format, const T* a, size_t rows, const T* b,
                       size_t columns, T* out, size_t stride);

  // out[i] is the overlap of a[i] and b[i].
  void (*overlap_pairs)(OverlapKind kind, BoxFormat format, const T* a, const T* b, size_t count,
                        T* out);
};

struct BoxKernels : BoxFunctions<float>, BoxFunctions<double> {
  static const BoxKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

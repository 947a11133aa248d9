// The detections or the objects of one image as a string of bytes: what a streaming metric keeps.
// Numbers stay in the precision they came in, so a float32 detection takes 24 bytes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

#include "base/buffer.hpp"
#include "io/columns/ids.hpp"
#include "simd/box_kernels.hpp"

namespace boxscore::streaming {

using Reals = std::variant<std::span<const float>, std::span<const double>>;

// Each column has a row for each label, or is empty. Labels must fit in 32 bits.
struct Records {
  std::span<const int64_t> labels;
  Reals boxes;
  Reals values;  // The scores of detections, or the areas of objects.
  std::span<const int64_t> is_crowd;
};

size_t packed_size(const Records& records);

// Stores boxes as xywh. `out` is aligned for doubles, and holds `packed_size(records)` bytes.
void pack(const Records& records, simd::BoxFormat format, char* out);

// Many images, end to end. A column that none has is empty; one that some lack has zeros there.
struct Columns {
  Buffer<int32_t> image;
  Buffer<int32_t> label;  // Codes of `labels`.
  IdDictionary labels;
  Buffer<double> boxes_xywh, values, is_crowd;
};

// Refuses strings of another length than `pack` would have given them.
Columns unpack(std::span<const std::string_view> images);

}  // namespace boxscore::streaming

// The state of MeanAveragePrecision: the detections or the objects of one image, packed into a
// string of bytes. Numbers keep their precision, so a float32 detection takes 24 bytes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/buffer.hpp"
#include "io/columns/ids.hpp"
#include "simd/box_kernels.hpp"

namespace boxscore::streaming {

using Reals = std::variant<std::span<const float>, std::span<const double>>;

// The columns of one image, owned by the caller. Each has a row for each label, or is empty.
struct ImageColumns {
  std::span<const int64_t> labels;
  Reals boxes;
  Reals values;  // The scores of detections, or the areas of objects.
  std::span<const bool> is_crowd;
};

// Packs one image, converting its boxes from `format` to xywh. Equal columns give equal bytes.
// Throws an InputError if a label does not fit in 32 bits.
std::string pack(const ImageColumns& columns, simd::BoxFormat format);

// The columns of many images, end to end. A column that no image has is empty, and one that only
// some images have holds zeros for the others.
struct UnpackedColumns {
  Buffer<int32_t> image_indices;
  Buffer<int32_t> label_codes;  // Indices into `labels`.
  IdDictionary labels;
  Buffer<double> boxes_xywh, values, is_crowd;
};

// Throws an InputError if a string is not as long as its header says.
UnpackedColumns unpack(std::span<const std::string_view> images);

}  // namespace boxscore::streaming

// The kinds of overlap, by their names in Python.
#pragma once

#include <string_view>

#include "base/errors.hpp"
#include "simd/box_kernels.hpp"

namespace boxscore::bindings {

inline simd::OverlapKind overlap_kind_named(std::string_view name) {
  using simd::OverlapKind;
  if (name == "iou") return OverlapKind::iou;
  if (name == "giou") return OverlapKind::giou;
  if (name == "diou") return OverlapKind::diou;
  if (name == "ciou") return OverlapKind::ciou;
  if (name == "ioa") return OverlapKind::ioa;
  if (name == "ios") return OverlapKind::ios;
  throw_input_error("there is no kind of overlap '", name, "'");
}

}  // namespace boxscore::bindings

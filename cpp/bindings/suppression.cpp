// python/boxscore/boxes/checks.py prepares the arguments. Boxes and scores are float32 or float64.
#include "boxes/suppression.hpp"

#include <pybind11/stl.h>

#include <cmath>
#include <optional>

#include "bindings/arrays.hpp"
#include "bindings/mask_objects.hpp"
#include "bindings/overlap_kinds.hpp"
#include "bindings/submodules.hpp"
#include "boxes/merging.hpp"
#include "boxes/rotated.hpp"

namespace boxscore::bindings {
namespace {

using OptionalClasses = std::optional<Array<int64_t>>;

boxes::NmsInputs nms_inputs(size_t boxes, const py::array& scores, const OptionalClasses& idxs,
                            double min_score, size_t max_output) {
  const auto classes = idxs ? view(*idxs, boxes, "idxs") : std::span<const int64_t>();
  const auto make = [&]<class T>(const Array<T>& typed) {
    return boxes::make_nms_inputs(view(typed, boxes, "scores"), classes, min_score, max_output);
  };
  return scores.itemsize() == sizeof(float) ? make(Array<float>(scores))
                                            : make(Array<double>(scores));
}

Array<int64_t> kept_indices(const Buffer<Keyed>& kept) {
  Array<int64_t> indices(std::ssize(kept));
  int64_t* out = indices.mutable_data();
  for (const Keyed& box : kept) *out++ = box.index;
  return indices;
}

Array<double> kept_scores(const Buffer<Keyed>& kept) {
  Array<double> scores(std::ssize(kept));
  double* out = scores.mutable_data();
  for (const Keyed& box : kept) *out++ = score_of_key(box.key);
  return scores;
}

template <class T>
Array<int64_t> nms(const Array<T>& boxes_xyxy, const py::array& scores,
                   const OptionalClasses& classes, double min_score, size_t max_output,
                   std::string_view overlap, double iou_threshold, bool inclusive) {
  auto inputs = nms_inputs(boxes_xyxy.size() / 4, scores, classes, min_score, max_output);
  const boxes::NmsThreshold threshold{overlap_kind_named(overlap), iou_threshold, inclusive};
  return kept_indices(
      without_gil([&] { return boxes::nms(boxes_xyxy.data(), std::move(inputs), threshold); }));
}

template <class T>
Array<int64_t> rotated_nms(const Array<T>& boxes, const py::array& scores,
                           const OptionalClasses& classes, double min_score, size_t max_output,
                           std::string_view overlap, double iou_threshold, bool inclusive) {
  auto inputs = nms_inputs(boxes.size() / 5, scores, classes, min_score, max_output);
  const boxes::NmsThreshold threshold{overlap_kind_named(overlap), iou_threshold, inclusive};
  return kept_indices(without_gil([&] {
    return boxes::rotated_nms(boxes::quads_of_rows(view(boxes)), std::move(inputs), threshold);
  }));
}

// The boxes are upright or rotated, by the length of their rows.
Array<uint32_t> nms_at_thresholds(const Array<double>& rows, const py::array& scores,
                                  const OptionalClasses& classes, std::string_view overlap,
                                  const std::vector<double>& thresholds) {
  const bool is_rotated = rows.shape(1) == 5;
  const size_t count = rows.size() / (is_rotated ? 5 : 4);
  auto inputs = nms_inputs(count, scores, classes, -HUGE_VAL, SIZE_MAX);
  if (inputs.candidates.size() != count) throw_input_error("scores must not be NaN");
  if (thresholds.empty() || thresholds.size() > boxes::kMaxNmsThresholds) {
    throw_input_error("thresholds must hold 1 to ", boxes::kMaxNmsThresholds, " values");
  }
  const auto kind = overlap_kind_named(overlap);
  return to_array(without_gil([&] {
    if (!is_rotated)
      return boxes::nms_at_thresholds(rows.data(), std::move(inputs), kind, thresholds);
    const auto quads = boxes::quads_of_rows(view(rows));
    return boxes::nms_at_thresholds(quads, std::move(inputs), kind, thresholds);
  }));
}

boxes::Regions regions_of(const masks::MaskList& list) {
  masks::common_size(list);  // Throws if their sizes differ.
  boxes::Regions regions;
  for (const masks::Mask& mask : list) {
    const auto [area, x1, y1, x2, y2] = mask.extent;
    regions.bounds.push_back({1.0 * x1, 1.0 * y1, 1.0 * x2, 1.0 * y2, 1.0 * area});
  }
  regions.shared_area = [&list](size_t a, size_t b) {
    return masks::shared_area(list[a].runs, list[b].runs);
  };
  return regions;
}

Array<int64_t> mask_nms(const BoundMasks& masks, const py::array& scores,
                        const OptionalClasses& classes, double min_score, size_t max_output,
                        std::string_view overlap, double iou_threshold, bool inclusive) {
  auto inputs = nms_inputs(masks.list.size(), scores, classes, min_score, max_output);
  const boxes::NmsThreshold threshold{overlap_kind_named(overlap), iou_threshold, inclusive};
  return kept_indices(without_gil(
      [&] { return boxes::region_nms(regions_of(masks.list), std::move(inputs), threshold); }));
}

template <class T>
py::tuple soft_nms(const Array<T>& boxes_xyxy, const py::array& scores,
                   const OptionalClasses& classes, double min_score, size_t max_output,
                   std::string_view overlap, bool is_gaussian, double iou_threshold, double sigma) {
  auto inputs = nms_inputs(boxes_xyxy.size() / 4, scores, classes, min_score, max_output);
  const boxes::ScoreDecay decay{overlap_kind_named(overlap), is_gaussian, iou_threshold, sigma};
  const Buffer<Keyed> kept =
      without_gil([&] { return boxes::soft_nms(boxes_xyxy.data(), std::move(inputs), decay); });
  return py::make_tuple(kept_indices(kept), kept_scores(kept));
}

template <class T>
py::tuple group_arrays(boxes::BoxGroups<T> groups) {
  const py::ssize_t count = std::ssize(groups.leaders);
  return py::make_tuple(to_array(std::move(groups.boxes_xyxy), {count, 4}),
                        to_array(std::move(groups.leaders)), to_array(std::move(groups.group_of)));
}

template <class T>
py::tuple merge_boxes(const Array<T>& boxes_xyxy, const py::array& scores,
                      const OptionalClasses& classes, std::string_view overlap,
                      double min_overlap) {
  auto inputs = nms_inputs(boxes_xyxy.size() / 4, scores, classes, -HUGE_VAL, SIZE_MAX);
  const boxes::NmsThreshold threshold{overlap_kind_named(overlap), min_overlap, true};
  return group_arrays(without_gil(
      [&] { return boxes::merge_boxes(boxes_xyxy.data(), std::move(inputs), threshold); }));
}

py::tuple fuse_boxes(const Array<double>& boxes_xyxy, const py::array& scores,
                     const OptionalClasses& classes, double iou_threshold) {
  auto inputs = nms_inputs(boxes_xyxy.size() / 4, scores, classes, -HUGE_VAL, SIZE_MAX);
  return group_arrays(without_gil(
      [&] { return boxes::fuse_boxes(boxes_xyxy.data(), std::move(inputs), iou_threshold); }));
}

template <class T>
void bind_suppression_of_type(py::module_& module) {
  module.def("nms", nms<T>);
  module.def("rotated_nms", rotated_nms<T>);
  module.def("soft_nms", soft_nms<T>);
  module.def("merge_boxes", merge_boxes<T>);
}

}  // namespace

void bind_suppression(py::module_& module) {
  module.attr("MAX_BOXES") = boxes::kMaxBoxes;
  bind_suppression_of_type<float>(module);
  bind_suppression_of_type<double>(module);
  module.def("nms_at_thresholds", nms_at_thresholds);
  module.def("mask_nms", mask_nms);
  module.def("fuse_boxes", fuse_boxes);
}

}  // namespace boxscore::bindings

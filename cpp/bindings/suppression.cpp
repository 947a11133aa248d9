// python/boxscore/boxes/checks.py prepares the arguments. Boxes and scores are float32 or float64.
#include "boxes/suppression.hpp"

#include <pybind11/stl.h>

#include <optional>

#include "bindings/arrays.hpp"
#include "bindings/submodules.hpp"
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
                   double iou_threshold, bool inclusive) {
  auto inputs = nms_inputs(boxes_xyxy.size() / 4, scores, classes, min_score, max_output);
  const boxes::NmsThreshold threshold{iou_threshold, inclusive};
  return kept_indices(
      without_gil([&] { return boxes::nms(boxes_xyxy.data(), std::move(inputs), threshold); }));
}

template <class T>
Array<int64_t> rotated_nms(const Array<T>& boxes, const py::array& scores,
                           const OptionalClasses& classes, double min_score, size_t max_output,
                           double iou_threshold, bool inclusive) {
  auto inputs = nms_inputs(boxes.size() / 5, scores, classes, min_score, max_output);
  const boxes::NmsThreshold threshold{iou_threshold, inclusive};
  return kept_indices(without_gil([&] {
    return boxes::rotated_nms(boxes::quads_of_rows(view(boxes)), std::move(inputs), threshold);
  }));
}

template <class T>
py::tuple soft_nms(const Array<T>& boxes_xyxy, const py::array& scores,
                   const OptionalClasses& classes, double min_score, size_t max_output,
                   bool is_gaussian, double iou_threshold, double sigma) {
  auto inputs = nms_inputs(boxes_xyxy.size() / 4, scores, classes, min_score, max_output);
  const boxes::ScoreDecay decay{is_gaussian, iou_threshold, sigma};
  const Buffer<Keyed> kept =
      without_gil([&] { return boxes::soft_nms(boxes_xyxy.data(), std::move(inputs), decay); });
  return py::make_tuple(kept_indices(kept), kept_scores(kept));
}

template <class T>
void bind_suppression_of_type(py::module_& module) {
  module.def("nms", nms<T>);
  module.def("rotated_nms", rotated_nms<T>);
  module.def("soft_nms", soft_nms<T>);
}

}  // namespace

void bind_suppression(py::module_& module) {
  module.attr("MAX_BOXES") = boxes::kMaxBoxes;
  bind_suppression_of_type<float>(module);
  bind_suppression_of_type<double>(module);
}

}  // namespace boxscore::bindings

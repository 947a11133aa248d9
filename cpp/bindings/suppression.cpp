// The arguments have passed python/boxscore/boxes/checks.py. Boxes are float32 or float64.
#include "boxes/suppression.hpp"

#include "bindings/arrays.hpp"
#include "bindings/submodules.hpp"
#include "boxes/rotated.hpp"

namespace boxscore::bindings {
namespace {

// `classes` is empty if all boxes are of one class.
geometry::NmsInputs nms_inputs(size_t boxes, const Array<double>& scores,
                               const Array<int64_t>& classes, double min_score, size_t max_output) {
  return {.scores = view(scores, boxes, "scores"),
          .classes = view(classes, classes.size() == 0 ? 0 : boxes, "idxs"),
          .min_score = min_score,
          .max_output = max_output};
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
Array<int64_t> nms(const Array<T>& boxes_xyxy, const Array<double>& scores,
                   const Array<int64_t>& classes, double min_score, size_t max_output,
                   double iou_threshold, bool inclusive) {
  const auto inputs = nms_inputs(boxes_xyxy.size() / 4, scores, classes, min_score, max_output);
  const geometry::NmsThreshold threshold{iou_threshold, inclusive};
  return kept_indices(
      without_gil([&] { return geometry::nms(boxes_xyxy.data(), inputs, threshold); }));
}

template <class T>
Array<int64_t> rotated_nms(const Array<T>& boxes, const Array<double>& scores,
                           const Array<int64_t>& classes, double min_score, size_t max_output,
                           double iou_threshold, bool inclusive) {
  const auto inputs = nms_inputs(boxes.size() / 5, scores, classes, min_score, max_output);
  const geometry::NmsThreshold threshold{iou_threshold, inclusive};
  return kept_indices(without_gil([&] {
    return geometry::rotated_nms(geometry::quads_of_rows(view(boxes)), inputs, threshold);
  }));
}

template <class T>
py::tuple soft_nms(const Array<T>& boxes_xyxy, const Array<double>& scores,
                   const Array<int64_t>& classes, double min_score, size_t max_output,
                   bool is_gaussian, double iou_threshold, double sigma) {
  const auto inputs = nms_inputs(boxes_xyxy.size() / 4, scores, classes, min_score, max_output);
  const geometry::ScoreDecay decay{is_gaussian, iou_threshold, sigma};
  const Buffer<Keyed> kept =
      without_gil([&] { return geometry::soft_nms(boxes_xyxy.data(), inputs, decay); });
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
  module.attr("MAX_BOXES") = geometry::kMaxBoxes;
  bind_suppression_of_type<float>(module);
  bind_suppression_of_type<double>(module);
}

}  // namespace boxscore::bindings

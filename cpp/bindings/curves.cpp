#include "bindings/arrays.hpp"
#include "bindings/submodules.hpp"
#include "detection/envelope.hpp"
#include "detection/ranking.hpp"
#include "detection/steps.hpp"

namespace boxscore::bindings {
namespace {

detection::Steps to_steps(const Array<int64_t>& starts, const Array<double>& recall,
                          const Array<double>& values, const Array<double>& beyond) {
  return {view(starts, beyond.size() + 1, "starts"), view(recall),
          view(values, recall.size(), "values"), view(beyond)};
}

py::array mean_steps(const Array<int64_t>& starts, const Array<double>& recall,
                     const Array<double>& values, const Array<double>& beyond,
                     const Array<double>& grid) {
  const detection::Steps steps = to_steps(starts, recall, values, beyond);
  return to_array(without_gil([&] { return detection::mean_steps(steps, view(grid)); }));
}

py::array sample_steps(const Array<int64_t>& starts, const Array<double>& recall,
                       const Array<double>& values, const Array<double>& beyond,
                       const Array<int64_t>& chosen, const Array<double>& grid) {
  const detection::Steps steps = to_steps(starts, recall, values, beyond);
  const size_t width = chosen.shape(chosen.ndim() - 1);
  std::vector<py::ssize_t> shape(chosen.shape(), chosen.shape() + chosen.ndim());
  shape.insert(shape.end() - 1, grid.size());
  return to_array(
      without_gil([&] { return detection::sample_steps(steps, view(chosen), width, view(grid)); }),
      std::move(shape));
}

py::array envelope_corners(const Array<uint32_t>& false_positives) {
  const auto counts = view(false_positives);
  const auto point_at = [&](size_t i) {
    return detection::Point{static_cast<uint32_t>(i), i == 0 ? 0 : counts[i - 1]};
  };
  Buffer<detection::Point> scratch, corners;
  extend(corners, detection::envelope_corners(counts.size(), point_at, scratch));
  return to_rows<int32_t>(std::move(corners));
}

py::array order_by_score(const Array<double>& scores) {
  return to_array(without_gil([&] { return detection::order_by_score(view(scores)); }));
}

}  // namespace

void bind_curves(py::module_& module) {
  module.def("mean_steps", mean_steps);
  module.def("sample_steps", sample_steps);
  module.def("envelope_corners", envelope_corners);
  module.def("order_by_score", order_by_score);
}

}  // namespace boxscore::bindings

#include "counting/calibration.hpp"

#include <cmath>

#include "bindings/arrays.hpp"
#include "bindings/submodules.hpp"
#include "simd/calibration_kernels.hpp"

namespace boxscore::bindings {
namespace {

// Calls `run` with `scores` as a contiguous array of float or double, whichever they hold.
template <class Run>
auto in_own_precision(const py::array& scores, const Run& run) {
  return scores.itemsize() == sizeof(float) ? run(Array<float>(scores))
                                            : run(Array<double>(scores));
}

// Calls `run`, without the GIL, with the `LabeledRows` of a matrix of scores.
template <class Run>
auto with_rows(const py::array& scores, const Array<int64_t>& labels, const Run& run) {
  if (scores.ndim() != 2 || scores.shape(1) == 0) {
    throw_input_error("scores must have shape (N, classes)");
  }
  return in_own_precision(scores, [&]<class T>(const Array<T>& matrix) {
    const counting::LabeledRows<T> rows{matrix.data(), static_cast<size_t>(matrix.shape(1)),
                                        view(labels, matrix.shape(0), "labels")};
    return without_gil([&] { return run(rows); });
  });
}

py::tuple to_tuple(counting::TopClasses top) {
  return py::make_tuple(to_array(std::move(top.confidence)), to_array(std::move(top.classes)),
                        top.squared_error, top.log_loss);
}

py::tuple bin_confidences(const py::array& confidence, const Array<bool>& correct, size_t bins,
                          bool right_closed) {
  if (bins == 0) throw_input_error("bins must be positive");
  // Read as bytes, because numpy's True may be any byte but 0.
  const auto* outcomes =
      reinterpret_cast<const uint8_t*>(view(correct, confidence.size(), "correct").data());
  auto binned = in_own_precision(confidence, [&](const auto& array) {
    return without_gil(
        [&] { return counting::bin_confidences(view(array), outcomes, bins, right_closed); });
  });
  return py::make_tuple(to_array(std::move(binned.sums), {static_cast<py::ssize_t>(bins), 2, 3}),
                        binned.log_loss);
}

py::tuple top_of_probabilities(const py::array& scores, const Array<int64_t>& labels,
                               double tolerance) {
  return to_tuple(with_rows(
      scores, labels, [&](auto rows) { return counting::top_of_probabilities(rows, tolerance); }));
}

py::tuple top_of_logits(const py::array& scores, const Array<int64_t>& labels, double scale,
                        double max_loss) {
  return to_tuple(with_rows(
      scores, labels, [&](auto rows) { return counting::top_of_logits(rows, scale, max_loss); }));
}

py::tuple loss_derivatives(const py::array& scores, const Array<int64_t>& labels, double scale) {
  const auto derivatives =
      with_rows(scores, labels, [&](auto rows) { return counting::loss_derivatives(rows, scale); });
  return py::make_tuple(derivatives.slope, derivatives.curvature, derivatives.shortfall);
}

}  // namespace

void bind_calibration(py::module_& module) {
  module.attr("MAX_LOSS") = -std::log(simd::kMinProbability);
  module.def("bin_confidences", bin_confidences);
  module.def("top_of_probabilities", top_of_probabilities);
  module.def("top_of_logits", top_of_logits);
  module.def("loss_derivatives", loss_derivatives);
}

}  // namespace boxscore::bindings

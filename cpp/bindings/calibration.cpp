#include "counting/calibration.hpp"

#include "bindings/arrays.hpp"
#include "bindings/topics.hpp"
#include "counting/quantiles.hpp"

namespace boxscore::bindings {
namespace {

using counting::LabelledRows;

// Calls `run` with `scores` as a contiguous array of their own precision.
template <class Run>
auto in_own_precision(const py::array& scores, const Run& run) {
  return scores.itemsize() == sizeof(float) ? run(Array<float>(scores))
                                            : run(Array<double>(scores));
}

template <class Run>
auto over_rows(const py::array& scores, const Array<int64_t>& labels, const Run& run) {
  if (scores.ndim() != 2 || scores.shape(1) == 0) refuse("scores must have shape (N, classes)");
  return in_own_precision(scores, [&]<class T>(const Array<T>& matrix) {
    const LabelledRows<T> rows{matrix.data(), static_cast<size_t>(matrix.shape(1)),
                               view(labels, matrix.shape(0), "labels")};
    return without_gil([&] { return run(rows); });
  });
}

py::tuple to_tuple(counting::TopLabels top) {
  return py::make_tuple(to_array(std::move(top.confidence)), to_array(std::move(top.correct)),
                        top.squared_error, top.log_loss);
}

py::tuple bin_confidences(const py::array& confidence, const Array<uint8_t>& outcome, size_t bins,
                          bool right_closed) {
  if (bins == 0) refuse("bins must be positive");
  const uint8_t* outcomes = view(outcome, confidence.size(), "outcome").data();
  const auto binned = in_own_precision(confidence, [&](const auto& array) {
    const auto values = view(array);
    return without_gil(
        [&] { return counting::bin_confidences(values, outcomes, bins, right_closed); });
  });
  Array<double> cells({bins, size_t{2}, size_t{3}});
  std::copy(binned.cells.begin(), binned.cells.end(), cells.mutable_data());
  return py::make_tuple(cells, binned.log_loss);
}

py::tuple top_of_probabilities(const py::array& scores, const Array<int64_t>& labels,
                               double tolerance) {
  return to_tuple(over_rows(
      scores, labels, [&](auto rows) { return counting::top_of_probabilities(rows, tolerance); }));
}

py::tuple top_of_logits(const py::array& scores, const Array<int64_t>& labels, double scale) {
  return to_tuple(
      over_rows(scores, labels, [&](auto rows) { return counting::top_of_logits(rows, scale); }));
}

py::tuple loss_derivatives(const py::array& scores, const Array<int64_t>& labels, double scale) {
  const auto found =
      over_rows(scores, labels, [&](auto rows) { return counting::loss_derivatives(rows, scale); });
  return py::make_tuple(found.slope, found.curvature, found.shortfall);
}

void sort_around(Array<uint64_t>& samples, const Array<int64_t>& ranks) {
  const std::span<uint64_t> all(samples.mutable_data(), samples.size());
  const auto wanted = view(ranks);
  without_gil([&] { counting::sort_around(all, wanted); });
}

void bind(py::module_& module) {
  module.def("bin_confidences", bin_confidences);
  module.def("top_of_probabilities", top_of_probabilities);
  module.def("top_of_logits", top_of_logits);
  module.def("sort_around", sort_around, py::arg().noconvert(), py::arg());
  module.def("loss_derivatives", loss_derivatives);
}

const Submodule submodule("calibration", bind);

}  // namespace
}  // namespace boxscore::bindings

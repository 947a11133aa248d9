#include "counting/calibration.hpp"

#include <cmath>

#include "bindings/arrays.hpp"
#include "bindings/submodules.hpp"
#include "counting/quantiles.hpp"
#include "simd/calibration_kernels.hpp"

namespace boxscore::bindings {
namespace {

using counting::LabelledRows;

// Calls `run` with `scores` as a contiguous array of their own precision.
template <class Run>
auto in_own_precision(const py::array& scores, const Run& run) {
  return scores.itemsize() == sizeof(float) ? run(take_as<Array<float>>(scores))
                                            : run(take_as<Array<double>>(scores));
}

template <class Run>
auto over_rows(const py::array& scores, const Array<int64_t>& labels, const Run& run) {
  if (scores.ndim() != 2 || scores.shape(1) == 0)
    throw_input_error("scores must have shape (N, classes)");
  return in_own_precision(scores, [&]<class T>(const Array<T>& matrix) {
    const LabelledRows<T> rows{matrix.data(), static_cast<size_t>(matrix.shape(1)),
                               view(labels, matrix.shape(0), "labels")};
    return without_gil([&] { return run(rows); });
  });
}

py::tuple to_tuple(counting::TopLabels top) {
  const py::ssize_t count = std::ssize(top.correct);
  return py::make_tuple(to_array(std::move(top.confidence)),
                        to_array_of<bool>(std::move(top.correct), {count}), top.squared_error,
                        top.log_loss);
}

bool are_scored_outcomes(py::handle confidence, py::handle outcome) {
  if (!is_plain_array(confidence, "fd") || !is_plain_array(outcome, "?")) return false;
  const auto a = py::reinterpret_borrow<py::array>(confidence);
  const auto b = py::reinterpret_borrow<py::array>(outcome);
  return a.ndim() == 1 && b.ndim() == 1 && a.size() == b.size();
}

py::tuple bin_confidences(const py::object& scores, const py::object& outcome, size_t bins,
                          bool right_closed) {
  constexpr size_t kBriefWork = 16384;  // Samples and bins: some 20 microseconds.
  const py::array confidence = scores;
  if (bins == 0) throw_input_error("bins must be positive");
  const auto flags = take_as<Array<bool>>(outcome);
  // Read as bytes, since numpy's True may be any but 0.
  const auto* outcomes =
      reinterpret_cast<const uint8_t*>(view(flags, confidence.size(), "outcome").data());
  Array<double> cells({bins, size_t{2}, size_t{3}});
  double* const out = cells.mutable_data();
  const double loss = in_own_precision(confidence, [&](const auto& array) {
    const auto values = view(array);
    return without_gil_if(values.size() + 10 * bins > kBriefWork, [&] {
      return counting::bin_confidences(values, outcomes, bins, right_closed, out);
    });
  });
  return py::make_tuple(cells, loss);
}

double mean_gap(const py::object& cells) {
  return counting::mean_gap(view_as<counting::Bin>(take_as<Array<double>>(cells)));
}

py::tuple top_of_probabilities(const py::array& scores, const Array<int64_t>& labels,
                               double tolerance) {
  return to_tuple(over_rows(
      scores, labels, [&](auto rows) { return counting::top_of_probabilities(rows, tolerance); }));
}

py::tuple top_of_logits(const py::array& scores, const Array<int64_t>& labels, double scale,
                        double most_loss) {
  return to_tuple(over_rows(
      scores, labels, [&](auto rows) { return counting::top_of_logits(rows, scale, most_loss); }));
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

}  // namespace

void bind_calibration(py::module_& module) {
  module.attr("MOST_LOSS") = -std::log(simd::kLeastProbability);
  module.def("are_scored_outcomes", are_scored_outcomes);
  module.def("bin_confidences", bin_confidences);
  module.def("mean_gap", mean_gap);
  module.def("top_of_probabilities", top_of_probabilities);
  module.def("top_of_logits", top_of_logits);
  module.def("sort_around", sort_around, py::arg().noconvert(), py::arg());
  module.def("loss_derivatives", loss_derivatives);
}

}  // namespace boxscore::bindings

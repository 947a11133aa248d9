#include "boxes/suppression.hpp"

#include "bindings/arguments.hpp"
#include "bindings/submodules.hpp"
#include "boxes/rotated.hpp"

namespace boxscore::bindings {
namespace {

using geometry::Contest;
using geometry::Threshold;

constexpr double kLargest = std::numeric_limits<double>::max();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

double iou_threshold_of(py::handle value) {
  return number(value, "iou_threshold", 0, 1, "a number from 0 to 1");
}

// Checks the arguments that all kinds of suppression share, and calls `select(boxes, contest)`.
// `idxs` is None or a C-contiguous array of int64.
template <class Select>
Buffer<Keyed> run(py::handle box_values, py::ssize_t width, const Floats& scores, py::handle idxs,
                  py::handle score_threshold, size_t max_output, const Select& select) {
  const Floats boxes(box_values, "boxes");
  const size_t count = boxes.rows(width);
  const auto check_length = [&](const py::array& array, const char* name) {
    if (array.ndim() != 1 || static_cast<size_t>(array.size()) != count) {
      throw_input_error(name, " must have shape (", count, ",), got ",
                        repr_of(array.attr("shape")));
    }
    return array.data();
  };
  check_length(scores.array(), "scores");
  const void* classes =
      idxs.is_none() ? nullptr : check_length(py::reinterpret_borrow<py::array>(idxs), "idxs");
  const double least_score =
      score_threshold.is_none()
          ? -kInfinity
          : number(score_threshold, "score_threshold", -kInfinity, kInfinity, "a number or None");

  Contest contest = with_type(scores, [&]<class T>(T) {
    return geometry::make_contest(scores.within(std::numeric_limits<T>::max(), "finite numbers"),
                                  static_cast<const int64_t*>(classes), least_score, max_output);
  });
  return with_type(boxes, [&]<class T>(T) {
    const std::span<const T> values = boxes.coordinates<T>();
    if (width == 5) boxes.warn_of_degrees<T>();
    return without_gil_if(count > 512, [&] { return select(values, std::move(contest)); });
  });
}

template <class T, class Field>
py::array column(const Buffer<Keyed>& kept, const Field& field) {
  Array<T> result(static_cast<py::ssize_t>(kept.size()));
  std::transform(kept.begin(), kept.end(), result.mutable_data(), field);
  return result;
}

py::array indices(const Buffer<Keyed>& kept) {
  return column<int64_t>(kept, [](const Keyed& item) { return item.index; });
}

py::array nms(py::handle boxes, py::handle scores, py::handle idxs, py::handle iou_threshold,
              py::handle score_threshold, size_t max_output, bool inclusive) {
  const Threshold threshold{iou_threshold_of(iou_threshold), inclusive};
  return indices(run(boxes, 4, {scores, "scores"}, idxs, score_threshold, max_output,
                     [&](auto values, Contest contest) {
                       return geometry::nms(values.data(), std::move(contest), threshold);
                     }));
}

py::array rotated_nms(py::handle boxes, py::handle scores, py::handle idxs,
                      py::handle iou_threshold, py::handle score_threshold, size_t max_output,
                      bool inclusive) {
  const Threshold threshold{iou_threshold_of(iou_threshold), inclusive};
  return indices(run(boxes, 5, {scores, "scores"}, idxs, score_threshold, max_output,
                     [&](auto values, Contest contest) {
                       return geometry::rotated_nms(geometry::quads_of_rows(values),
                                                    std::move(contest), threshold);
                     }));
}

py::tuple soft_nms(py::handle boxes, py::handle score_values, py::handle idxs, py::handle method,
                   py::handle iou_threshold, py::handle sigma, py::handle score_threshold,
                   size_t max_output) {
  const geometry::Decay decay{
      choice(method, "method", std::array{"gaussian", "linear"}) == 0,
      iou_threshold_of(iou_threshold),
      number(sigma, "sigma", std::numeric_limits<double>::min(), kLargest, "a positive number")};
  const Floats scores(score_values, "scores");
  return with_type(scores, [&]<class T>(T) -> py::tuple {
    const std::span<const T> given = scores.values<T>();
    const auto negative = std::find_if(given.begin(), given.end(), [](T x) { return x < 0; });
    if (negative != given.end())
      scores.refuse_value(negative - given.begin(), "no negative numbers");
    const Buffer<Keyed> kept =
        run(boxes, 4, scores, idxs, score_threshold, max_output, [&](auto values, Contest contest) {
          return geometry::soft_nms(values.data(), std::move(contest), decay);
        });
    return py::make_tuple(indices(kept), column<T>(kept, [](const Keyed& item) {
                            return static_cast<T>(score_of_key(item.key));
                          }));
  });
}

}  // namespace

void bind_suppression(py::module_& module) {
  module.def("nms", nms);
  module.def("rotated_nms", rotated_nms);
  module.def("soft_nms", soft_nms);
}

}  // namespace boxscore::bindings

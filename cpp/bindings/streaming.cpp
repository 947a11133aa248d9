// Checks and packs the arrays of one image for MeanAveragePrecision. An image has so few boxes that
// the same work in numpy, a call for each step, would take longer than the evaluation itself.
#include <pybind11/stl.h>

#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <variant>

#include "bindings/arrays.hpp"
#include "bindings/submodules.hpp"
#include "detection/packing.hpp"

namespace boxscore::bindings {
namespace {

using RealArray = std::variant<Array<float>, Array<double>>;

std::string shape_of(const py::array& array) { return py::repr(array.attr("shape")); }

std::span<const int64_t> view_labels(const Cast<int64_t>& labels) {
  if (labels.ndim() != 1 && labels.size() != 0) {
    throw_input_error("labels must have shape (N,), got ", shape_of(labels));
  }
  return {labels.data(), static_cast<size_t>(labels.size())};
}

// Views an array of shape (rows, width), or (rows,) if the width is 1. Without rows, an empty array
// of any shape will do.
template <class T, int kFlags>
std::span<const T> view_column(const py::array_t<T, kFlags>& array, const char* name,
                               py::ssize_t rows, py::ssize_t width) {
  const bool has_width =
      width == 1 ? array.ndim() == 1 : array.ndim() == 2 && array.shape(1) == width;
  if (array.size() != rows * width || (rows > 0 && !has_width)) {
    const std::string shape = width == 1 ? describe(rows, ",") : describe(rows, ", ", width);
    throw_input_error(name, " must have shape (", shape, "), one for each label, got ",
                      shape_of(array));
  }
  return {array.data(), static_cast<size_t>(array.size())};
}

streaming::Reals view_reals(const RealArray& reals, const char* name, py::ssize_t rows,
                            py::ssize_t width) {
  const auto view_array = [&](const auto& array) -> streaming::Reals {
    return view_column(array, name, rows, width);
  };
  return std::visit(view_array, reals);
}

// Throws unless every number has a magnitude of at most `limit`, which a NaN does not.
void check_within(const streaming::Reals& reals, double limit, const char* name, size_t width,
                  const char* expectation) {
  const auto check = [&](auto numbers) {
    for (size_t index = 0; index < numbers.size(); ++index) {
      if (std::abs(numbers[index]) <= limit) continue;
      throw_input_error(name, " must hold ", expectation, ", got ", numbers[index], " at ", name,
                        "[", index / width, "]");
    }
  };
  std::visit(check, reals);
}

// Any value is accepted here, because a diverged model must not end a training job.
py::bytes pack_detections(const Cast<int64_t>& labels, const std::optional<RealArray>& boxes,
                          const RealArray& scores, int box_format) {
  streaming::ImageColumns columns;
  columns.labels = view_labels(labels);
  if (boxes) columns.boxes = view_reals(*boxes, "boxes", labels.size(), 4);
  columns.values = view_reals(scores, "scores", labels.size(), 1);
  return streaming::pack(columns, static_cast<simd::BoxFormat>(box_format));
}

py::bytes pack_objects(const Cast<int64_t>& labels, const std::optional<RealArray>& boxes,
                       const std::optional<RealArray>& areas,
                       const std::optional<Cast<bool>>& is_crowd, int box_format) {
  streaming::ImageColumns columns;
  columns.labels = view_labels(labels);
  if (boxes) columns.boxes = view_reals(*boxes, "boxes", labels.size(), 4);
  if (areas) columns.values = view_reals(*areas, "area", labels.size(), 1);
  if (is_crowd) columns.is_crowd = view_column(*is_crowd, "iscrowd", labels.size(), 1);
  check_within(columns.boxes, simd::kLargestCoordinate, "boxes", 4,
               "finite numbers of magnitude at most 1e18");
  check_within(columns.values, std::numeric_limits<double>::max(), "area", 1, "finite numbers");
  return streaming::pack(columns, static_cast<simd::BoxFormat>(box_format));
}

// A tuple cannot change, so its strings stay alive while the GIL is released.
py::dict unpack(const py::tuple& images) {
  std::vector<std::string_view> views;
  for (const py::handle image : images) views.emplace_back(image.cast<py::bytes>());
  streaming::UnpackedColumns columns = without_gil([&] { return streaming::unpack(views); });

  py::list labels;
  for (size_t code = 0; code < columns.labels.size(); ++code) {
    labels.append(columns.labels[code].integer);
  }
  py::dict result;
  result["image_indices"] = to_array(std::move(columns.image_indices));
  result["label_codes"] = to_array(std::move(columns.label_codes));
  result["labels"] = labels;
  result["boxes_xywh"] = to_array(std::move(columns.boxes_xywh));
  result["values"] = to_array(std::move(columns.values));
  result["is_crowd"] = to_array(std::move(columns.is_crowd));
  return result;
}

}  // namespace

void bind_streaming(py::module_& module) {
  module.def("pack_detections", pack_detections);
  module.def("pack_objects", pack_objects);
  module.def("unpack", unpack);
}

}  // namespace boxscore::bindings

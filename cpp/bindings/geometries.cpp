// The geometries of the evaluator.
#include "bindings/geometries.hpp"

#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/coordinates.hpp"
#include "bindings/submodules.hpp"
#include "detection/areas.hpp"
#include "detection/geometries.hpp"

namespace boxscore::bindings {
namespace {

using Doubles = Array<double>;
using Masks = std::tuple<Array<int64_t>, py::object, Array<uint8_t>>;

// A column of masks with the arrays that it views.
struct HeldMasks {
  py::tuple arrays;
  MaskColumn view;
};

HeldMasks to_column(const Masks& masks) {
  const auto& [entries, given_numbers, text] = masks;
  const HeldCoordinates numbers = to_coordinates(given_numbers);
  return {py::make_tuple(entries, numbers.array, text),
          {view_as<MaskEntry>(entries), numbers.view, view_as<char>(text)}};
}

detection::RotatedShapes to_shapes(const Doubles& shapes) {
  if (shapes.ndim() != 2 || (shapes.shape(1) != 5 && shapes.shape(1) != 8)) {
    throw_input_error("rotated boxes must have shape (N, 5) or (N, 8)");
  }
  return {view(shapes), static_cast<size_t>(shapes.shape(1))};
}

HeldGeometry boxes(const py::object& object_boxes, const Array<bool>& is_crowd,
                   const py::object& detection_boxes, bool inclusive_pixels) {
  const HeldCoordinates objects = to_coordinates(object_boxes);
  const HeldCoordinates detections = to_coordinates(detection_boxes);
  return {detection::box_geometry(objects.view, view(is_crowd, objects.view.size() / 4, "is_crowd"),
                                  detections.view, inclusive_pixels),
          py::make_tuple(objects.array, is_crowd, detections.array)};
}

HeldGeometry float_boxes(const py::object& object_boxes, const Array<bool>& is_crowd,
                         const py::object& detection_boxes) {
  const HeldCoordinates objects = to_coordinates(object_boxes);
  const HeldCoordinates detections = to_coordinates(detection_boxes);
  return {detection::float_box_geometry(
              objects.view, view(is_crowd, objects.view.size() / 4, "is_crowd"), detections.view),
          py::make_tuple(objects.array, is_crowd, detections.array)};
}

HeldGeometry masks(const Masks& objects, const Array<bool>& is_crowd, const Masks& detections,
                   const Array<uint32_t>& extents, double boundary_ratio) {
  const HeldMasks object_masks = to_column(objects), detection_masks = to_column(detections);
  view(extents, 5 * detection_masks.view.entries.size(), "extents");
  return {detection::mask_geometry(
              object_masks.view, view(is_crowd, object_masks.view.entries.size(), "is_crowd"),
              detection_masks.view, view_as<masks::MaskExtent>(extents), boundary_ratio),
          py::make_tuple(object_masks.arrays, is_crowd, detection_masks.arrays, extents)};
}

HeldGeometry keypoints(const Doubles& objects, const Doubles& boxes, const Doubles& areas,
                       const py::object& detected_poses, const Doubles& sigmas) {
  const HeldCoordinates detections = to_coordinates(detected_poses);
  if (sigmas.size() == 0) throw_input_error("sigmas must not be empty");
  const detection::PoseObjects poses{view(objects, 3 * sigmas.size() * areas.size(), "objects"),
                                     view(boxes, 4 * areas.size(), "boxes"), view(areas)};
  return {detection::keypoint_geometry(poses, detections.view, view(sigmas)),
          py::make_tuple(objects, boxes, areas, detections.array, sigmas)};
}

HeldGeometry rotated(const Doubles& objects, const Array<bool>& is_crowd,
                     const Doubles& detections) {
  const detection::RotatedShapes shapes = to_shapes(objects);
  return {detection::rotated_geometry(shapes, view(is_crowd, shapes.size(), "is_crowd"),
                                      to_shapes(detections)),
          py::make_tuple(objects, is_crowd, detections)};
}

HeldGeometry gaussians(const Doubles& objects, const Doubles& detections) {
  return {detection::gaussian_geometry(to_shapes(objects), to_shapes(detections)),
          py::make_tuple(objects, detections)};
}

py::array measure_boxes(const py::object& given) {
  const HeldCoordinates boxes = to_coordinates(given);
  return to_array(without_gil([&] { return detection::measure_boxes(boxes.view); }));
}

bool are_proper_boxes(const py::object& given) {
  const HeldCoordinates boxes = to_coordinates(given);
  return without_gil([&] { return detection::are_proper_boxes(boxes.view); });
}

std::optional<size_t> find_misfit(const Masks& masks, const Array<int32_t>& images,
                                  const Array<int64_t>& image_sizes) {
  const std::span entries = to_column(masks).view.entries;
  return detection::find_misfit(entries, view(images, entries.size(), "images"),
                                view_as<std::array<int64_t, 2>>(image_sizes));
}

py::array measure_masks(const Masks& masks, const Array<int64_t>& rows) {
  const HeldMasks column = to_column(masks);
  return to_rows<uint32_t>(
      without_gil([&] { return detection::measure_masks(column.view, view(rows)); }));
}

py::array measure_poses(const py::object& given, bool labeled_only) {
  const HeldCoordinates poses = to_coordinates(given);
  const size_t points = poses.array.ndim() == 2 ? poses.array.shape(1) / 3 : 0;
  if (points == 0) throw_input_error("poses must have shape (N, 3 * points)");
  return to_rows<double>(
      without_gil([&] { return detection::measure_poses(poses.view, points, labeled_only); }));
}

py::array measure_rotated(const Doubles& shapes) {
  return to_array(without_gil([&] { return detection::measure_rotated(to_shapes(shapes)); }));
}

}  // namespace

void bind_geometries(py::module_& module) {
  const py::class_<HeldGeometry> held(module, "OverlapFunction");
  module.def("boxes", boxes);
  module.def("float_boxes", float_boxes);
  module.def("masks", masks);
  module.def("keypoints", keypoints);
  module.def("rotated", rotated);
  module.def("gaussians", gaussians);
  module.def("are_proper_boxes", are_proper_boxes);
  module.def("measure_boxes", measure_boxes);
  module.def("find_misfit", find_misfit);
  module.def("measure_masks", measure_masks);
  module.def("measure_poses", measure_poses);
  module.def("measure_rotated", measure_rotated);

  static const py::handle record_error =
      py::exception<detection::RecordError>(module, "RecordError").release();
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 sets the signature.
  py::register_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const detection::RecordError& error) {
      py::set_error(record_error, py::make_tuple(error.row, error.what()));
    }
  });
}

}  // namespace boxscore::bindings

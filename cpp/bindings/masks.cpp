#include "bindings/mask_objects.hpp"
#include "bindings/submodules.hpp"
#include "boxes/boxes.hpp"

namespace boxscore::bindings {
namespace {

using masks::Mask;
using masks::MaskSize;
using masks::Merge;
using masks::PixelOrder;
using masks::Polygons;

py::ssize_t mask_count(const BoundMasks& masks) {
  return static_cast<py::ssize_t>(masks.list.size());
}

PixelOrder pixel_order(bool by_column) {
  return by_column ? PixelOrder::by_column : PixelOrder::by_row;
}

BoundMasks from_rles(const py::tuple& rles, std::string_view name) {
  return {read_rles(rles, name)};
}

BoundMasks from_polygons(const py::tuple& polygons, py::handle height_and_width) {
  const MaskSize size = read_mask_size(height_and_width);
  const Polygons read = read_polygons(polygons);
  return {without_gil([&] { return masks_from_polygons(read, size); })};
}

BoundMasks from_pixels(const Array<uint8_t>& pixels, bool by_column) {
  if (pixels.ndim() != 3)
    throw_input_error("pixels must have three dimensions, got ", pixels.ndim());
  const MaskSize size =
      masks::checked_mask_size(pixels.shape(by_column ? 2 : 1), pixels.shape(by_column ? 1 : 2));
  return {without_gil([&] {
    return masks_from_pixels(pixels.data(), pixels.shape(0), size, pixel_order(by_column));
  })};
}

py::list to_rles(const BoundMasks& masks, bool as_bytes) {
  return write_rles(masks.list, as_bytes);
}

Array<uint8_t> to_pixels(const BoundMasks& masks, bool by_column) {
  auto [outer, inner] = common_size(masks.list);
  if (by_column) std::swap(outer, inner);
  // numpy allocates the result, because it uses huge pages for large arrays, which is faster here.
  Array<uint8_t> pixels({mask_count(masks), py::ssize_t{outer}, py::ssize_t{inner}});
  const std::span<uint8_t> all(pixels.mutable_data(), pixels.size());
  without_gil([&] { paint_masks(masks.list, pixel_order(by_column), all); });
  return pixels;
}

Array<uint32_t> mask_areas(const BoundMasks& masks) {
  Array<uint32_t> values(mask_count(masks));
  uint32_t* out = values.mutable_data();
  for (const Mask& mask : masks.list) *out++ = mask.extent.area;
  return values;
}

Array<double> mask_boxes_xywh(const BoundMasks& masks) {
  Array<double> values({mask_count(masks), py::ssize_t{4}});
  double* out = values.mutable_data();
  for (const Mask& mask : masks.list) {
    const masks::MaskExtent& box = mask.extent;
    for (const uint32_t value : {box.x1, box.y1, box.x2 - box.x1, box.y2 - box.y1}) {
      *out++ = value;
    }
  }
  return values;
}

BoundMasks merged(const BoundMasks& masks, bool intersect) {
  const Merge how = intersect ? Merge::intersect : Merge::unite;
  return {{without_gil([&] { return merge_masks(masks.list, how); })}};
}

BoundMasks boundaries(const BoundMasks& masks, double dilation_ratio) {
  return {without_gil([&] { return mask_boundaries(masks.list, dilation_ratio); })};
}

Array<double> mask_ious(const BoundMasks& detections, const BoundMasks& objects,
                        py::handle is_crowd) {
  const auto flags = read_crowd_flags(is_crowd, objects.list.size());
  const auto crowds = view(flags);
  return to_array(without_gil([&] { return mask_overlaps(detections.list, objects.list, crowds); }),
                  {mask_count(detections), mask_count(objects)});
}

// Returns one row for each object.
Array<double> box_overlaps(const Array<double>& detections_xywh, const Array<double>& objects_xywh,
                           py::handle is_crowd) {
  const py::ssize_t rows = objects_xywh.size() / 4;
  const auto flags = read_crowd_flags(is_crowd, rows);
  Array<double> result({rows, detections_xywh.size() / 4});
  double* const out = result.mutable_data();
  without_gil([&] {
    boxes::coco_overlap_matrix(view(objects_xywh), view(flags), view(detections_xywh), out);
  });
  return result;
}

}  // namespace

void bind_masks(py::module_& module) {
  py::class_<BoundMasks>(module, "Masks")
      .def("__len__", mask_count)
      .def("to_rles", to_rles, py::kw_only(), py::arg("as_bytes"))
      .def("to_pixels", to_pixels, py::kw_only(), py::arg("by_column"))
      .def("areas", mask_areas)
      .def("boxes_xywh", mask_boxes_xywh)
      .def("merged", merged, py::kw_only(), py::arg("intersect"))
      .def("boundaries", boundaries)
      .def("overlaps", mask_ious);
  module.def("from_rles", from_rles);
  module.def("from_polygons", from_polygons);
  module.def("from_pixels", from_pixels, py::arg("pixels"), py::kw_only(), py::arg("by_column"));
  module.def("box_overlaps", box_overlaps);
}

}  // namespace boxscore::bindings

// python/boxscore/boxes/checks.py prepares the arguments. The templates are bound for float32 and
// for float64, and write any array that they compute to `out`.
#include "boxes/boxes.hpp"

#include <limits>

#include "bindings/arrays.hpp"
#include "bindings/overlap_kinds.hpp"
#include "bindings/submodules.hpp"
#include "boxes/rotated.hpp"

namespace boxscore::bindings {
namespace {

using boxes::BoxFormat;
using boxes::OverlapKind;

BoxFormat box_format_named(std::string_view name) {
  if (name == "xyxy") return BoxFormat::xyxy;
  if (name == "xywh") return BoxFormat::xywh;
  if (name == "cxcywh") return BoxFormat::cxcywh;
  throw_input_error("there is no box format '", name, "'");
}

// Returns the memory of `out`, after checking that it holds `size` elements.
template <class T>
T* output_of_size(Array<T>& out, size_t size) {
  view(out, size, "out");
  return out.mutable_data();
}

// Returns the memory for the overlaps of two sets of boxes that have `width` numbers each.
template <class T>
T* output_for_overlaps(Array<T>& out, const Array<T>& a, const Array<T>& b, size_t width,
                       bool paired) {
  if (paired) view(b, a.size(), "b");
  const size_t rows = a.size() / width;
  const size_t columns = b.size() / width;
  return output_of_size(out, paired ? rows : rows * columns);
}

// A limit beyond the range of T stands for its largest finite value.
template <class T>
bool are_within(const Array<T>& values, double limit) {
  const auto bound = static_cast<T>(std::min<double>(limit, std::numeric_limits<T>::max()));
  return boxes::box_functions<T>().are_within(values.data(), values.size(), bound);
}

template <class T>
py::tuple find_box_faults(const Array<T>& boxes, std::string_view box_format) {
  const simd::BoxFaults faults = boxes::box_functions<T>().find_faults(
      boxes.data(), boxes.size() / 4, box_format_named(box_format));
  return py::make_tuple(faults.has_invalid_coordinate, faults.has_negative_side);
}

template <class T>
bool convert_box_format(const Array<T>& boxes, std::string_view in_fmt, std::string_view out_fmt,
                        Array<T>& out) {
  const BoxFormat from = box_format_named(in_fmt);
  const BoxFormat to = box_format_named(out_fmt);
  T* const converted = output_of_size(out, boxes.size());
  const py::gil_scoped_release released;
  return boxes::convert_boxes(view(boxes), from, to, converted);
}

template <class T>
void box_iou(const Array<T>& a, const Array<T>& b, std::string_view kind_name,
             std::string_view box_format, bool paired, Array<T>& out) {
  const OverlapKind kind = overlap_kind_named(kind_name);
  const BoxFormat format = box_format_named(box_format);
  T* const overlaps = output_for_overlaps(out, a, b, 4, paired);
  const py::gil_scoped_release released;
  if (paired) {
    boxes::overlap_pairs(kind, format, view(a), view(b), overlaps);
  } else {
    boxes::overlap_matrix(kind, format, view(a), view(b), overlaps);
  }
}

template <class T>
void rotated_iou(const Array<T>& a, const Array<T>& b, bool paired, Array<T>& out) {
  T* const overlaps = output_for_overlaps(out, a, b, 5, paired);
  const py::gil_scoped_release released;
  if (paired) {
    boxes::rotated_iou_pairs(view(a), view(b), overlaps);
  } else {
    boxes::rotated_iou_matrix(view(a), view(b), overlaps);
  }
}

Array<double> rotated_corners(const Array<double>& boxes) {
  return to_array(without_gil([&] { return boxes::corners_of_rows(view(boxes)); }),
                  {boxes.size() / 5, 4, 2});
}

template <class T>
void bind_boxes_of_type(py::module_& module) {
  module.def("are_within", are_within<T>);
  module.def("find_faults", find_box_faults<T>);
  module.def("convert", convert_box_format<T>);
  module.def("box_iou", box_iou<T>);
  module.def("rotated_iou", rotated_iou<T>);
}

}  // namespace

void bind_boxes(py::module_& module) {
  module.attr("LARGEST_COORDINATE") = boxes::kLargestCoordinate;
  bind_boxes_of_type<float>(module);
  bind_boxes_of_type<double>(module);
  module.def("rotated_corners", rotated_corners);
}

}  // namespace boxscore::bindings

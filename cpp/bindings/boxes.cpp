#include "boxes/boxes.hpp"

#include "bindings/arguments.hpp"
#include "bindings/submodules.hpp"
#include "boxes/rotated.hpp"

namespace boxscore::bindings {
namespace {

using geometry::BoxFormat;
using geometry::OverlapKind;

BoxFormat format_of(py::handle value, const char* name) {
  return static_cast<BoxFormat>(choice(value, name, std::array{"xyxy", "xywh", "cxcywh"}));
}

// The caller's array for the result, once it is known to fit.
template <class T>
py::array checked_out(py::handle out, const std::vector<py::ssize_t>& shape, std::span<const T> a,
                      std::span<const T> b) {
  if (!py::isinstance<py::array>(out)) {
    throw_input_error("out must be a numpy array, got ", Py_TYPE(out.ptr())->tp_name);
  }
  auto array = py::reinterpret_borrow<py::array>(out);
  if (!std::equal(shape.begin(), shape.end(), array.shape(), array.shape() + array.ndim())) {
    throw_input_error("out must have shape (", shape[0],
                      shape.size() == 1 ? "," : describe(", ", shape[1]), "), got ",
                      repr_of(out.attr("shape")));
  }
  if (!array.dtype().equal(py::dtype::of<T>())) {
    throw_input_error("out must have dtype float", 8 * sizeof(T), ", got ",
                      std::string(py::str(array.dtype())));
  }
  if (!Floats::is_readable(out) || !array.writeable()) {
    throw_input_error("out must be writable, aligned and C-contiguous");
  }
  const auto* first = static_cast<const T*>(array.data());
  for (const std::span<const T> boxes : {a, b}) {
    if (std::max(first, boxes.data(), std::less{}) <
        std::min(first + array.size(), boxes.data() + boxes.size(), std::less{})) {
      throw_input_error("out must not share memory with a or b");
    }
  }
  return array;
}

// Checks two sets of boxes of `width` numbers each, and calls `fill(a, b, result)`.
template <class Fill>
py::array compare(py::handle first, py::handle second, py::ssize_t width, bool paired,
                  py::handle out, const Fill& fill) {
  Floats a(first, "a"), b(second, "b");
  const size_t rows = a.rows(width), columns = b.rows(width);
  if (paired && rows != columns) {
    throw_input_error("with paired=True, a and b must hold equally many boxes, got ", rows, " and ",
                      columns);
  }
  if (a.is_single() != b.is_single()) {
    a.widen();
    b.widen();
  }
  return with_type(a, [&]<class T>(T) {
    const std::span<const T> a_values = a.coordinates<T>(), b_values = b.coordinates<T>();
    if (width == 5) {
      a.warn_of_degrees<T>();
      b.warn_of_degrees<T>();
    }
    std::vector<py::ssize_t> shape(paired ? 1 : 2, static_cast<py::ssize_t>(columns));
    shape[0] = static_cast<py::ssize_t>(rows);
    py::array result = out.is_none() ? py::array(py::dtype::of<T>(), std::move(shape))
                                     : checked_out(out, shape, a_values, b_values);
    auto* overlaps = static_cast<T*>(result.mutable_data());
    without_gil_if(result.size() > 4096, [&] { fill(a_values, b_values, overlaps); });
    return result;
  });
}

py::array box_iou(py::handle a, py::handle b, py::handle kind_name, py::handle format_name,
                  bool paired, py::handle out) {
  const auto kind = static_cast<OverlapKind>(
      choice(kind_name, "kind", std::array{"iou", "giou", "diou", "ciou", "ioa"}));
  const BoxFormat format = format_of(format_name, "box_format");
  return compare(a, b, 4, paired, out, [=](auto first, auto second, auto* result) {
    paired ? geometry::overlap_pairs(kind, format, first, second, result)
           : geometry::overlap_matrix(kind, format, first, second, result);
  });
}

py::array rotated_iou(py::handle a, py::handle b, bool paired, py::handle out) {
  return compare(a, b, 5, paired, out, [=](auto first, auto second, auto* result) {
    paired ? geometry::rotated_iou_pairs(first, second, result)
           : geometry::rotated_iou_matrix(first, second, result);
  });
}

py::array convert(py::handle value, py::handle in_fmt, py::handle out_fmt, bool check_values) {
  const BoxFormat from = format_of(in_fmt, "in_fmt"), to = format_of(out_fmt, "out_fmt");
  const Floats boxes(value, "boxes");
  const py::array& array = boxes.array();
  std::vector<py::ssize_t> shape(array.shape(), array.shape() + array.ndim());
  if (shape.size() == 1 && shape[0] == 0) shape.push_back(4);
  if (shape.empty() || shape.back() != 4) boxes.refuse_shape("(..., 4)");
  return with_type(boxes, [&]<class T>(T) {
    const std::span<const T> values = boxes.values<T>();
    py::array result(py::dtype::of<T>(), std::move(shape));
    auto* converted = static_cast<T*>(result.mutable_data());
    const bool are_valid = without_gil_if(values.size() > 65536, [&] {
      return geometry::convert_boxes(values, from, to, converted);
    });
    if (check_values && !are_valid) boxes.coordinates<T>();  // Names the first that is not.
    return result;
  });
}

Array<double> rotated_corners(py::handle value) {
  Floats boxes(value, "boxes");
  const size_t count = boxes.rows(5);
  boxes.widen();
  const std::span<const double> rows = boxes.coordinates<double>();
  boxes.warn_of_degrees<double>();
  return to_array(without_gil([&] { return geometry::corners_of_rows(rows); }),
                  {static_cast<py::ssize_t>(count), 4, 2});
}

}  // namespace

void bind_boxes(py::module_& module) {
  module.def("box_iou", box_iou);
  module.def("rotated_iou", rotated_iou);
  module.def("convert", convert);
  module.def("rotated_corners", rotated_corners);
}

}  // namespace boxscore::bindings

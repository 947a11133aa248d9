// A batch of dicts, checked and packed in one call: numpy would take longer to check one image than
// the evaluation spends on it.
#include <optional>

#include "bindings/arguments.hpp"
#include "bindings/submodules.hpp"
#include "bindings/tensor_view.hpp"
#include "detection/packing.hpp"

namespace boxscore::bindings {
namespace {

using Integers = Cast<int64_t>;

// What would be slow to make or to look up for each image.
struct Constants {
  py::str boxes{"boxes"}, scores{"scores"}, labels{"labels"}, area{"area"}, iscrowd{"iscrowd"};
  py::object as_integers = py::module_::import("boxscore._utils.arrays").attr("as_integers");
  TensorViewer view_tensor;
};

const Constants& constants() {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<Constants> stored;
  return stored.call_once_and_store_result([] { return Constants{}; }).get_stored();
}

// Null if the key is absent or its value is None.
py::object optional(const py::dict& image, const py::str& key) {
  PyObject* value = PyDict_GetItem(image.ptr(), key.ptr());
  if (value == nullptr || value == Py_None) return {};
  return constants().view_tensor(py::reinterpret_borrow<py::object>(value));
}

py::object required(const py::dict& image, const py::str& key) {
  py::object value = optional(image, key);
  if (!value) throw_input_error("the key ", repr_of(key), " is missing");
  return value;
}

Integers integers(const py::object& value, const char* name) {
  const bool is_integral = py::isinstance<py::array>(value) &&
                           py::reinterpret_borrow<py::array>(value).dtype().kind() == 'i';
  return is_integral ? value : constants().as_integers(value, name);
}

// Without rows, an empty array of any shape will do.
void check_shape(const py::array& array, const char* name, py::ssize_t rows, bool is_boxes) {
  const bool fits = is_boxes ? array.ndim() == 2 && array.shape(1) == 4 : array.ndim() == 1;
  if (rows == 0 ? array.size() != 0 : !fits || array.shape(0) != rows) {
    throw_input_error(name, " must have shape (", rows, is_boxes ? ", 4)" : ",)",
                      ", one for each label, got ", repr_of(array.attr("shape")));
  }
}

void check_labels(const Integers& labels) {
  if (labels.ndim() != 1 && labels.size() != 0) {
    throw_input_error("labels must have shape (N,), got ", repr_of(labels.attr("shape")));
  }
  for (const int64_t label : std::span(labels.data(), labels.size())) {
    if (label != static_cast<int32_t>(label))
      throw_input_error("labels must fit in int32, got ", label);
  }
}

py::bytes pack_image(const py::dict& image, bool is_truth, std::optional<simd::BoxFormat> format) {
  const Constants& keys = constants();
  const Integers labels = integers(required(image, keys.labels), "labels");
  check_labels(labels);
  const py::ssize_t rows = labels.size();
  streaming::Records records;
  records.labels = std::span(labels.data(), rows);

  std::optional<Floats> boxes, values;
  if (format) {
    boxes.emplace(required(image, keys.boxes), "boxes");
    check_shape(boxes->array(), "boxes", rows, true);
    with_type(*boxes, [&]<class T>(T) { records.boxes = boxes->coordinates<T>(); });
  }
  if (const auto given = is_truth ? optional(image, keys.area) : required(image, keys.scores)) {
    const char* name = is_truth ? "area" : "scores";
    values.emplace(given, name);
    check_shape(values->array(), name, rows, false);
    with_type(*values, [&]<class T>(T) {
      records.values = values->within<T>(std::numeric_limits<T>::max(), "finite numbers");
    });
  }
  std::optional<Integers> is_crowd;
  if (const auto given = is_truth ? optional(image, keys.iscrowd) : py::object()) {
    is_crowd = integers(given, "iscrowd");
    check_shape(*is_crowd, "iscrowd", rows, false);
    records.is_crowd = std::span(is_crowd->data(), rows);
  }

  py::bytes packed(nullptr, streaming::packed_size(records));
  streaming::pack(records, format.value_or(simd::BoxFormat::xywh), PyBytes_AS_STRING(packed.ptr()));
  return packed;
}

// Has any complaint begin with the image that it is about.
py::bytes pack_item(const py::tuple& side, size_t index, bool is_truth,
                    std::optional<simd::BoxFormat> format) {
  const char* name = is_truth ? "target[" : "preds[";
  const py::object image = side[index];
  try {
    if (!PyDict_Check(image.ptr()) && !py::hasattr(image, "keys")) {
      throw_input_error("an image must be a dict, got ", Py_TYPE(image.ptr())->tp_name);
    }
    return pack_image(image, is_truth, format);
  } catch (const InputError& error) {
    throw_input_error(name, index, "]: ", error.what());
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    throw_input_error(name, index, "]: ", std::string(py::str(error.value())));
  }
}

py::tuple images_of(const py::object& side, const char* name) {
  if (!PyList_Check(side.ptr()) && !PyTuple_Check(side.ptr())) {
    throw_input_error(name, " must be a list with a dict for each image, got ",
                      Py_TYPE(side.ptr())->tp_name);
  }
  return side;
}

py::list pack(const py::object& preds, const py::object& target, py::handle box_format) {
  const py::tuple found = images_of(preds, "preds"), truth = images_of(target, "target");
  if (found.size() != truth.size()) {
    throw_input_error("preds and target must hold the same images, got ", found.size(), " and ",
                      truth.size());
  }
  std::optional<simd::BoxFormat> format;
  if (!box_format.is_none()) format = static_cast<simd::BoxFormat>(box_format.cast<int>());
  py::list packed;
  for (size_t index = 0; index < found.size(); ++index) {
    const py::bytes detections = pack_item(found, index, false, format);
    packed.append(py::make_tuple(detections, pack_item(truth, index, true, format)));
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
  return packed;
}

py::tuple unpack(const py::tuple& images) {
  std::vector<std::string_view> views;
  views.reserve(images.size());
  for (const py::handle image : images) views.emplace_back(image.cast<py::bytes>());
  streaming::Columns columns = without_gil([&] { return streaming::unpack(views); });
  py::list labels;
  for (size_t code = 0; code < columns.labels.size(); ++code) {
    labels.append(columns.labels[code].integer);
  }
  return py::make_tuple(to_array(std::move(columns.image)), to_array(std::move(columns.label)),
                        labels, to_array(std::move(columns.boxes_xywh)),
                        to_array(std::move(columns.values)), to_array(std::move(columns.is_crowd)));
}

}  // namespace

void bind_streaming(py::module_& module) {
  module.def("pack", pack);
  module.def("unpack", unpack);
}

}  // namespace boxscore::bindings

// A tensor in host memory as a numpy array, through the C exchange interface of DLPack 1. For the
// few numbers of one image, torch's own `numpy()` costs more than all the rest of an update.
#pragma once

#include <pybind11/numpy.h>

#include <cstdint>
#include <vector>

namespace boxscore::bindings {

namespace py = pybind11;

// The binary layouts that DLPack fixes for its major version 1.
namespace dlpack {

struct Export {
  uint32_t major, minor;
  void* context;
  void (*release)(Export*);
  uint64_t flags;
  char* data;
  int32_t device_type, device_id, dimensions;
  uint8_t type_code, bits;
  uint16_t lanes;
  const int64_t *shape, *strides;
  uint64_t byte_offset;
};

struct Exchange {
  uint32_t major, minor;
  void *earlier_version, *allocate;
  int (*export_tensor)(PyObject*, Export**);
};

constexpr int32_t kCpu = 1;
constexpr uint8_t kInt = 0, kFloat = 2;

// Null for a type without the interface.
inline const Exchange* exchange_of(py::handle type, const py::str& attribute) {
  const py::object capsule = py::getattr(type, attribute, py::none());
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return nullptr;
  const auto* exchange = capsule.cast<py::capsule>().get_pointer<Exchange>();
  return exchange->major == 1 ? exchange : nullptr;
}

}  // namespace dlpack

class TensorViewer {
 public:
  // Views a torch tensor of float32, float64 or int64, and returns anything else as it is.
  py::object operator()(const py::object& value) const {
    if (py::isinstance<py::array>(value)) return value;
    const dlpack::Exchange* exchange = dlpack::exchange_of(py::type::handle_of(value), exchange_);
    dlpack::Export* tensor = nullptr;
    if (exchange == nullptr || !holds_its_values(value) ||
        exchange->export_tensor(value.ptr(), &tensor) != 0) {
      PyErr_Clear();
      return value;
    }
    const py::capsule owner(tensor, [](void* pointer) {
      auto* exported = static_cast<dlpack::Export*>(pointer);
      if (exported->release != nullptr) exported->release(exported);
    });
    const py::dtype* type = type_of(*tensor);
    if (type == nullptr || tensor->device_type != dlpack::kCpu || tensor->data == nullptr ||
        tensor->strides == nullptr) {
      return value;
    }
    std::vector<py::ssize_t> shape(tensor->shape, tensor->shape + tensor->dimensions);
    std::vector<py::ssize_t> strides(tensor->strides, tensor->strides + tensor->dimensions);
    for (py::ssize_t& stride : strides) stride *= tensor->bits / 8;
    return py::array(*type, std::move(shape), std::move(strides),
                     tensor->data + tensor->byte_offset, owner);
  }

 private:
  // torch can negate a tensor lazily, with a flag that DLPack does not carry.
  bool holds_its_values(const py::object& tensor) const {
    const auto is_negated =
        py::reinterpret_steal<py::object>(PyObject_CallMethodNoArgs(tensor.ptr(), is_neg_.ptr()));
    return is_negated.ptr() == Py_False;
  }

  const py::dtype* type_of(const dlpack::Export& tensor) const {
    if (tensor.type_code == dlpack::kInt) return tensor.bits == 64 ? &int64_ : nullptr;
    if (tensor.type_code != dlpack::kFloat || tensor.bits < 32) return nullptr;
    return tensor.bits == 32 ? &float32_ : &float64_;
  }

  // Python caches the lookup of an attribute only under an interned name.
  static py::str interned(const char* name) {
    return py::reinterpret_steal<py::str>(PyUnicode_InternFromString(name));
  }

  py::str exchange_ = interned("__dlpack_c_exchange_api__"), is_neg_ = interned("is_neg");
  py::dtype int64_{"int64"}, float32_{"float32"}, float64_{"float64"};
};

}  // namespace boxscore::bindings

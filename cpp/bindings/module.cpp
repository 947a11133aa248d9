#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "bindings/topics.hpp"
#include "simd/dispatch.hpp"

namespace boxscore::bindings {
namespace {

namespace py = pybind11;

const Submodule* submodules = nullptr;

void raise_pending_signal() {
  const py::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

Submodule::Submodule(const char* topic_name, Topic bind_topic) noexcept
    : name(topic_name), bind(bind_topic), next(submodules) {
  submodules = this;
}

PYBIND11_MODULE(_core, core) {
  core.attr("__version__") = BOXSCORE_VERSION;
  core.attr("compiler") = __VERSION__;

  const auto& input_error =
      py::register_exception<InputError>(core, "InputError", PyExc_ValueError);
  input_error.attr("__module__") = "boxscore";
  input_error.attr("__doc__") = "Input that cannot be scored. The message names where and why.";

  set_interrupt_handler(raise_pending_signal);
  core.def("num_threads", num_threads);
  core.def("set_num_threads", set_num_threads);
  core.def("simd_target", simd::active_target_name);
  core.def("simd_targets", simd::supported_target_names);
  core.def("choose_simd_target", simd::choose_target);

  for (const Submodule* topic = submodules; topic != nullptr; topic = topic->next) {
    py::module_ submodule = core.def_submodule(topic->name);
    topic->bind(submodule);
  }
}

}  // namespace boxscore::bindings

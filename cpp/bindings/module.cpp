#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "base/affinity.hpp"
#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "bindings/submodules.hpp"
#include "simd/dispatch.hpp"

namespace boxscore::bindings {
namespace {

namespace py = pybind11;

void raise_pending_signal() {
  const py::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void add_submodule(py::module_& core, const char* name, void (*bind)(py::module_&)) {
  py::module_ submodule = core.def_submodule(name);
  bind(submodule);
}

}  // namespace

PYBIND11_MODULE(_core, core) {
  core.attr("__version__") = BOXSCORE_VERSION;
  core.attr("compiler") = __VERSION__;

  const auto& input_error =
      py::register_exception<InputError>(core, "InputError", PyExc_ValueError);
  input_error.attr("__module__") = "boxscore";

  set_interrupt_handler(raise_pending_signal);
  core.def("num_threads", num_threads);
  core.def("set_num_threads", set_num_threads);
  core.def("set_default_thread_limit", set_default_thread_limit);
  core.def("allow_all_usable_cpus", allow_all_usable_cpus);
  core.def("simd_target", simd::active_target_name);
  core.def("simd_targets", simd::supported_target_names);
  core.def("choose_simd_target", simd::choose_target);

  add_submodule(core, "boxes", bind_boxes);
  add_submodule(core, "calibration", bind_calibration);
  add_submodule(core, "curves", bind_curves);
  add_submodule(core, "label_lines", bind_label_lines);
  add_submodule(core, "generation", bind_generation);
  add_submodule(core, "geometries", bind_geometries);
  add_submodule(core, "masks", bind_masks);
  add_submodule(core, "match_records", bind_match_records);
  add_submodule(core, "matching", bind_matching);
  add_submodule(core, "reading", bind_reading);
  add_submodule(core, "segmentation", bind_segmentation);
  add_submodule(core, "snapshots", bind_snapshots);
  add_submodule(core, "suppression", bind_suppression);
}

}  // namespace boxscore::bindings

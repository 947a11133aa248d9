// Each function fills one submodule of boxscore._core. It is defined in the file of that name, and
// has a stub of that name in python/boxscore/_core.
#pragma once

#include <pybind11/pybind11.h>

namespace boxscore::bindings {

void bind_boxes(pybind11::module_& module);
void bind_calibration(pybind11::module_& module);
void bind_curves(pybind11::module_& module);
void bind_generation(pybind11::module_& module);
void bind_geometries(pybind11::module_& module);
void bind_label_lines(pybind11::module_& module);
void bind_masks(pybind11::module_& module);
void bind_match_records(pybind11::module_& module);
void bind_matching(pybind11::module_& module);
void bind_reading(pybind11::module_& module);
void bind_segmentation(pybind11::module_& module);
void bind_snapshots(pybind11::module_& module);
void bind_suppression(pybind11::module_& module);

}  // namespace boxscore::bindings

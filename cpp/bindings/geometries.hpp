#pragma once

#include <pybind11/pybind11.h>

#include "detection/overlaps.hpp"

namespace boxscore::bindings {

// A geometry with the arrays that it views.
struct HeldGeometry {
  detection::Geometry geometry;
  pybind11::tuple arrays;
};

}  // namespace boxscore::bindings

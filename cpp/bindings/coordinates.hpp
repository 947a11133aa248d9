// Coordinates from Python: an array of doubles, or a `Packed`.
#pragma once

#include "bindings/arrays.hpp"
#include "io/columns/coordinates.hpp"

namespace boxscore::bindings {

// Coordinates with the array that they view.
struct HeldCoordinates {
  py::array array;
  Coordinates view;
};

inline HeldCoordinates to_coordinates(const py::object& given) {
  if (py::isinstance<py::array>(given)) {
    const Array<double> values(given);
    return {values, view(values)};
  }
  const Array<float> packed(given.attr("scaled"));
  return {packed, {view(packed), given.attr("divisor").cast<double>()}};
}

}  // namespace boxscore::bindings

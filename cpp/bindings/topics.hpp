// Each topic is a submodule of boxscore._core, with a file here and a stub in
// python/boxscore/_core.
#pragma once

#include <pybind11/pybind11.h>

namespace boxscore::bindings {

using Topic = void (*)(pybind11::module_&);

// Defining one of these at namespace scope adds a submodule.
struct Submodule {
  Submodule(const char* name, Topic bind) noexcept;

  const char* name;
  Topic bind;
  const Submodule* next;
};

}  // namespace boxscore::bindings

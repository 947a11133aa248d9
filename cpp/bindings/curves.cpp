#include "bindings/arrays.hpp"
#include "bindings/submodules.hpp"
#include "counting/steps.hpp"

namespace boxscore::bindings {
namespace {

py::array sample_steps(const Array<int64_t>& starts, const Array<double>& recall,
                       const Array<double>& values, const Array<double>& beyond,
                       const Array<int64_t>& chosen, const Array<double>& grid) {
  const counting::Steps steps{view(starts, beyond.size() + 1, "starts"), view(recall),
                              view(values, recall.size(), "values"), view(beyond)};
  const size_t width = chosen.shape(chosen.ndim() - 1);
  std::vector<py::ssize_t> shape(chosen.shape(), chosen.shape() + chosen.ndim());
  shape.insert(shape.end() - 1, grid.size());
  return to_array(
      without_gil([&] { return counting::sample_steps(steps, view(chosen), width, view(grid)); }),
      std::move(shape));
}

}  // namespace

void bind_curves(py::module_& module) { module.def("sample_steps", sample_steps); }

}  // namespace boxscore::bindings

#include "base/parallel.hpp"
#include "bindings/arguments.hpp"
#include "bindings/submodules.hpp"
#include "simd/dispatch.hpp"
#include "simd/feature_kernels.hpp"

namespace boxscore::bindings {
namespace {

template <class T>
const simd::FeatureFunctions<T>& functions() {
  return simd::kernels<simd::FeatureKernels>();
}

py::tuple centre(py::handle value) {
  // A thread takes whole columns, so that the order of each sum is fixed. These fill a page.
  constexpr size_t kColumnsPerTask = 512, kValuesPerThread = size_t{1} << 18U;
  const Floats features(value, "features");
  const py::array& array = features.array();
  if (array.ndim() != 2 || array.size() == 0) features.refuse_shape("(N, D)");
  const size_t rows = array.shape(0), columns = array.shape(1);
  Array<double> mean(array.shape(1)), centred({rows, columns});
  double *const means = mean.mutable_data(), *const out = centred.mutable_data();
  with_type(features, [&]<class T>(T) {
    const T* const values = features.values<T>().data();
    const py::gil_scoped_release released;
    const size_t workers = workers_for(rows * columns, kValuesPerThread);
    parallel_blocks(columns, kColumnsPerTask, workers, [&](size_t first, size_t end, size_t) {
      functions<T>().centre(values + first, rows, end - first, columns, means + first, out + first);
    });
  });
  return py::make_tuple(mean, centred);
}

Array<double> cubic_kernel(py::handle value, double scale) {
  const Floats products(value, "products");
  const py::array& array = products.array();
  Array<double> kernel(std::vector(array.shape(), array.shape() + array.ndim()));
  with_type(products, [&]<class T>(T) {
    const std::span<const T> values = products.values<T>();
    double* const out = kernel.mutable_data();
    without_gil([&] { functions<T>().cubic_kernel(values.data(), values.size(), scale, out); });
  });
  return kernel;
}

}  // namespace

void bind_generation(py::module_& module) {
  module.def("centre", centre);
  module.def("cubic_kernel", cubic_kernel);
}

}  // namespace boxscore::bindings

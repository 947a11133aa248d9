#include "bindings/arrays.hpp"
#include "bindings/submodules.hpp"
#include "simd/dispatch.hpp"
#include "simd/feature_kernels.hpp"

namespace boxscore::bindings {
namespace {

template <class T>
Array<double> cubic_kernel(const Array<T>& products, double scale) {
  const simd::FeatureKernelsFor<T>& kernels = simd::kernels<simd::FeatureKernels>();
  const std::span<const T> values = view(products);
  Array<double> kernel(std::vector(products.shape(), products.shape() + products.ndim()));
  double* const out = kernel.mutable_data();
  without_gil([&] { kernels.cubic_kernel(values.data(), values.size(), scale, out); });
  return kernel;
}

}  // namespace

void bind_generation(py::module_& module) {
  module.def("cubic_kernel", cubic_kernel<float>);
  module.def("cubic_kernel", cubic_kernel<double>);
}

}  // namespace boxscore::bindings

#include "bindings/arrays.hpp"
#include "bindings/submodules.hpp"
#include "counting/neighbors.hpp"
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

// Keeps the arrays of a `neighbors.Block` alive while the core views them.
template <class T>
struct SampleBlock {
  explicit SampleBlock(const py::object& block)
      : features(block.attr("features")), norms(block.attr("norms")) {}

  counting::Samples<T> samples(size_t dimensions) const {
    return {view(features, norms.size() * dimensions, "features").data(), dimensions, view(norms)};
  }

  Array<T> features;
  Array<double> norms;
};

// Calls `run(centers, others, products)` with the samples in their own precision.
template <class Run>
auto with_samples(const py::object& centers, const py::object& others,
                  const py::array_t<float>& products, const Run& run) {
  const auto run_as = [&]<class T>(T) {
    const SampleBlock<T> a(centers), b(others);
    if (products.shape(0) != a.norms.size() || products.shape(1) != b.norms.size()) {
      throw_input_error("products must have a row for each center and a column for each other");
    }
    const bool is_by_column = (products.flags() & py::array::c_style) == 0;
    if (is_by_column && (products.flags() & py::array::f_style) == 0) {
      throw_input_error("products must be contiguous");
    }
    const size_t dimensions = a.features.shape(1);
    const counting::Samples<T> rows = a.samples(dimensions), columns = b.samples(dimensions);
    return run(rows, columns,
               counting::Products{products.data(), rows.size(), columns.size(), is_by_column});
  };
  return py::isinstance<Array<float>>(centers.attr("features")) ? run_as(0.0F) : run_as(0.0);
}

void update_nearest(const py::object& centers, const py::object& others,
                    const py::array_t<float>& products, Array<double>& nearest) {
  with_samples(centers, others, products, [&](const auto& a, const auto& b, auto dot_products) {
    const size_t count = nearest.shape(1);
    const std::span least(nearest.mutable_data(),
                          view(nearest, a.size() * count, "nearest").size());
    without_gil([&] { counting::update_nearest(a, b, dot_products, count, least); });
  });
}

py::tuple count_inside(const py::object& centers, const py::object& others,
                       const py::array_t<float>& products, const py::array& radii) {
  const auto count = [&]<class T>(const counting::Samples<T>& a, const counting::Samples<T>& b,
                                  counting::Products dot_products) {
    const Array<T> own_radii(radii);
    const std::span<const T> limits = view(own_radii, a.size(), "radii");
    auto counts = without_gil([&] { return counting::count_inside(a, b, dot_products, limits); });
    return py::make_tuple(to_array(std::move(counts.others_by_ball)),
                          to_array(std::move(counts.balls_by_other)));
  };
  return with_samples(centers, others, products, count);
}

}  // namespace

void bind_generation(py::module_& module) {
  module.def("cubic_kernel", cubic_kernel<float>);
  module.def("cubic_kernel", cubic_kernel<double>);
  module.def("update_nearest", update_nearest);
  module.def("count_inside", count_inside);
}

}  // namespace boxscore::bindings

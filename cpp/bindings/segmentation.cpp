#include <algorithm>

#include "bindings/arrays.hpp"
#include "bindings/submodules.hpp"
#include "counting/bands.hpp"
#include "counting/confusion.hpp"
#include "counting/id_pairs.hpp"
#include "io/png_rows.hpp"

namespace boxscore::bindings {
namespace {

void check_map(const py::array& map, py::ssize_t size) {
  const bool is_contiguous =
      (static_cast<unsigned>(map.flags()) & unsigned{py::array::c_style}) != 0;
  if (!is_contiguous || map.size() != size) {
    throw_input_error("label maps must be contiguous arrays of one size");
  }
}

simd::Labels integer_labels(const py::array& map, py::ssize_t size) {
  check_map(map, size);
  const char kind = map.dtype().kind();
  if (kind != 'i' && kind != 'u') throw_input_error("label maps must hold integers");
  return {map.data(), static_cast<size_t>(map.itemsize()), kind == 'i'};
}

// A color map arrives with a void dtype, whose elements are whole pixels.
counting::IdMap id_map(const py::array& map, py::ssize_t size) {
  if (map.dtype().kind() != 'V') return {integer_labels(map, size), false};
  check_map(map, size);
  const auto channels = static_cast<size_t>(map.itemsize());
  if (channels != 3 && channels != 4) throw_input_error("a color must have 3 or 4 bytes");
  return {{map.data(), channels, false}, true};
}

// `table` is a LabelTable of boxscore.segmentation.semantic.labels, and must outlive the result.
counting::ClassMaps class_maps(simd::Labels labels, const py::object& table, size_t num_classes) {
  const py::object array = table.attr("classes");
  if (!py::isinstance<Array<uint16_t>>(array)) {
    throw_input_error("a label table must hold uint16 classes");
  }
  const auto classes = view(array.cast<Array<uint16_t>>());
  if (classes.size() < 3 || classes.size() > UINT16_MAX + size_t{1} ||
      std::ranges::max(classes) > num_classes + 1) {
    throw_input_error("a label table must hold a class for each code");
  }
  const simd::LabelWindow window{.lowest = table.attr("lowest").cast<int64_t>(),
                                 .span = static_cast<uint16_t>(classes.size() - 2),
                                 .outlier = table.attr("outlier").cast<int64_t>()};
  return {labels, window, classes};
}

py::tuple to_arrays(counting::ConfusionRows&& rows, size_t num_classes) {
  const py::ssize_t count = std::ssize(rows.true_classes);
  const auto columns = static_cast<py::ssize_t>(num_classes + 1);
  return py::make_tuple(to_array(std::move(rows.true_classes)),
                        to_array(std::move(rows.pixels), {count, columns}));
}

py::object count_confusion(const py::array& truth, const py::array& predicted,
                           const py::object& truth_table, const py::object& predicted_table,
                           size_t num_classes, size_t images, bool use_threads, bool track_images) {
  const py::ssize_t size = truth.size();
  const auto truth_maps = class_maps(integer_labels(truth, size), truth_table, num_classes);
  const auto predicted_maps =
      class_maps(integer_labels(predicted, size), predicted_table, num_classes);
  const counting::CountOptions options{.num_classes = num_classes,
                                       .images = images,
                                       .pixels_per_image = images == 0 ? 0 : size / images,
                                       .use_threads = use_threads,
                                       .track_images = track_images};
  auto counts =
      without_gil([&] { return counting::count_confusion(truth_maps, predicted_maps, options); });
  if (!counts) return py::none();
  return py::make_tuple(to_arrays(std::move(counts->confusion), num_classes),
                        to_rows<int64_t>(std::move(counts->class_pixels)),
                        to_array(std::move(counts->checksums)),
                        to_arrays(std::move(counts->last_image), num_classes));
}

Array<int64_t> count_id_pairs(const py::array& truth, const py::array& predicted,
                              bool use_threads) {
  const py::ssize_t size = truth.size();
  const counting::IdMap true_ids = id_map(truth, size);
  const counting::IdMap predicted_ids = id_map(predicted, size);
  return to_rows<int64_t>(without_gil(
      [&] { return counting::count_id_pairs(true_ids, predicted_ids, size, use_threads); }));
}

// `table` is an IdTable of boxscore.segmentation.id_tables, and must outlive the result.
counting::IdTable id_table(const py::object& table) {
  const py::object ids = table.attr("ids"), values = table.attr("values");
  if (!py::isinstance<Array<int64_t>>(ids) || !py::isinstance<Array<int32_t>>(values)) {
    throw_input_error("a table must hold int64 ids and int32 values");
  }
  const auto sorted_ids = view(ids.cast<Array<int64_t>>());
  return {sorted_ids, view(values.cast<Array<int32_t>>(), sorted_ids.size(), "a table")};
}

Array<int32_t> look_up_ids(const py::array& map, const py::object& table, int32_t otherwise) {
  const counting::IdMap ids = id_map(map, map.size());
  const counting::IdTable known = id_table(table);
  Array<int32_t> values(std::vector(map.shape(), map.shape() + map.ndim()));
  const std::span out(values.mutable_data(), values.size());
  without_gil([&] { counting::look_up_ids(ids, known, otherwise, out); });
  return values;
}

Array<int64_t> count_band_overlaps(const py::array& truth, const py::array& predicted,
                                   const py::object& true_regions,
                                   const py::object& predicted_regions, const Array<int32_t>& pairs,
                                   double dilation_ratio, int32_t void_region,
                                   bool void_cuts_predictions) {
  if (truth.ndim() != 2) throw_input_error("a boundary needs a map of two dimensions");
  const counting::RegionMap true_map{id_map(truth, truth.size()), id_table(true_regions)};
  const counting::RegionMap predicted_map{id_map(predicted, truth.size()),
                                          id_table(predicted_regions)};
  for (const auto regions : {true_map.regions.values, predicted_map.regions.values, view(pairs),
                             std::span<const int32_t>(&void_region, 1)}) {
    if (!regions.empty() && std::ranges::min(regions) < 0) {
      throw_input_error("regions must be numbered from 0");
    }
  }
  const counting::BandOptions options{
      .size = masks::checked_mask_size(truth.shape(0), truth.shape(1)),
      .dilation_ratio = dilation_ratio,
      .void_region = void_region,
      .void_cuts_predictions = void_cuts_predictions};
  const auto region_pairs = view_as<counting::RegionPair>(pairs);
  return to_rows<int64_t>(without_gil([&] {
    return counting::count_band_overlaps(true_map, predicted_map, region_pairs, options);
  }));
}

void unfilter_rows(Array<uint8_t> stream, size_t height, size_t pixel_bytes) {
  const std::span bytes(stream.mutable_data(), stream.size());
  without_gil([&] { png::unfilter_rows(bytes, height, pixel_bytes); });
}

}  // namespace

void bind_segmentation(py::module_& module) {
  module.def("count_confusion", count_confusion);
  module.def("count_id_pairs", count_id_pairs);
  module.def("count_band_overlaps", count_band_overlaps);
  module.def("look_up_ids", look_up_ids);
  module.def("unfilter_rows", unfilter_rows, py::arg().noconvert(), py::arg(), py::arg());
}

}  // namespace boxscore::bindings

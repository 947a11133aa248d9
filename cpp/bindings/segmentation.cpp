#include <algorithm>

#include "bindings/arrays.hpp"
#include "bindings/submodules.hpp"
#include "counting/confusion.hpp"
#include "counting/id_pairs.hpp"
#include "io/png_rows.hpp"

namespace boxscore::bindings {
namespace {

using counting::PixelCounts, counting::Tally;

// `colours` lets a label be the 3 or 4 bytes of a pixel, as a void dtype.
simd::Labels labels_of(const py::array& map, py::ssize_t size, bool colours = false) {
  const char kind = map.dtype().kind();
  const auto bytes = static_cast<size_t>(map.itemsize());
  const bool is_label = colours ? bytes == 3 || bytes == 4 : kind == 'i' || kind == 'u';
  const bool is_contiguous =
      (static_cast<unsigned>(map.flags()) & unsigned{py::array::c_style}) != 0;
  if (!is_label || !is_contiguous || map.size() != size) {
    throw_input_error("label maps must be contiguous arrays of integers, of one size");
  }
  return {map.data(), bytes, kind == 'i'};
}

bool are_label_maps(py::handle first, py::handle second) {
  constexpr std::string_view kIntegers = "BbHhIiLlQq";
  if (!is_plain_array(first, kIntegers) || !is_plain_array(second, kIntegers)) return false;
  const auto a = py::reinterpret_borrow<py::array>(first);
  const auto b = py::reinterpret_borrow<py::array>(second);
  return std::equal(a.shape(), a.shape() + a.ndim(), b.shape(), b.shape() + b.ndim());
}

counting::IdMap id_map(const py::array& map, py::ssize_t size) {
  const bool is_colour = map.dtype().kind() == 'V';
  return {labels_of(map, size, is_colour), is_colour};
}

// `table` is a LabelTable of boxscore.segmentation.labels.
counting::ClassMaps class_maps(simd::Labels labels, const py::tuple& table, size_t num_classes) {
  const auto held = py::reinterpret_borrow<py::object>(table[2]);
  if (!Array<uint16_t>::check_(held)) throw_input_error("a label table must hold uint16 classes");
  const auto classes = view(py::reinterpret_borrow<Array<uint16_t>>(held));
  if (classes.size() < 3 || classes.size() > UINT16_MAX + size_t{1} ||
      *std::max_element(classes.begin(), classes.end()) > num_classes + 1) {
    throw_input_error("a label table must hold a class for each code");
  }
  const auto span = static_cast<uint16_t>(classes.size() - 2);
  return {labels, {table[0].cast<int64_t>(), span, table[1].cast<int64_t>()}, classes};
}

py::object count_confusion(const py::object& truth, const py::object& predicted,
                           const py::tuple& truth_table, const py::tuple& predicted_table,
                           size_t num_classes, size_t images, bool use_threads) {
  const py::array truth_labels = truth, predicted_labels = predicted;
  const py::ssize_t size = truth_labels.size();
  const auto truth_maps = class_maps(labels_of(truth_labels, size), truth_table, num_classes);
  const auto predicted_maps =
      class_maps(labels_of(predicted_labels, size), predicted_table, num_classes);
  const size_t pixels = images == 0 ? 0 : size / images;
  constexpr size_t kBriefWork = 65536;  // Pixels and cells: some 20 microseconds.
  const bool is_long = size + num_classes * num_classes > kBriefWork;
  std::optional<PixelCounts> counts = without_gil_if(is_long, [&] {
    return counting::count_confusion(truth_maps, predicted_maps, num_classes, images, pixels,
                                     use_threads);
  });
  return counts ? py::cast(std::move(*counts)) : py::none();
}

Array<int64_t> confusion(const PixelCounts& counts) {
  const size_t classes = counts.num_classes();
  std::vector<int64_t> matrix(classes * (classes + 1));
  for (size_t label = 0; label < classes; ++label) {
    std::ranges::copy(counts.row(label), &matrix[label * (classes + 1)]);
  }
  const auto rows = static_cast<py::ssize_t>(classes);
  return to_array(std::move(matrix), {rows, rows + 1});
}

Array<int64_t> tallies(const PixelCounts& counts) {
  return to_rows<int64_t>(Buffer<Tally>(counts.tallies().begin(), counts.tallies().end()));
}

// The inverse of `confusion` and `tallies`.
PixelCounts from_arrays(const Array<int64_t>& matrix, const Array<int64_t>& rows, size_t images,
                        size_t pixels) {
  if (matrix.ndim() != 2 || matrix.shape(1) != matrix.shape(0) + 1) {
    throw_input_error("a confusion matrix must have one column more than it has rows");
  }
  PixelCounts counts(matrix.shape(0));
  for (size_t label = 0; label < counts.num_classes(); ++label) {
    const std::span row(matrix.data(label), matrix.shape(1));
    if (std::ranges::max(row) > 0) counts.add_to_row(label, row.data());
  }
  const auto listed = view_as<Tally>(rows);
  if (images == 0 && !listed.empty()) throw_input_error("a tally needs an image");
  counts.set_images(images, pixels, {listed.begin(), listed.end()});
  return counts;
}

py::tuple reduce(const PixelCounts& counts) {
  return py::make_tuple(
      py::type::of<PixelCounts>(),
      py::make_tuple(confusion(counts), tallies(counts), counts.images(), counts.pixels()));
}

double mean_iou(const PixelCounts& counts, const py::tuple& exclude) {
  std::vector<size_t> labels;
  for (const py::handle label : exclude) labels.push_back(label.cast<size_t>());
  return counts.mean_iou(labels);
}

Array<int64_t> count_id_pairs(const py::array& truth, const py::array& predicted,
                              bool use_threads) {
  const py::ssize_t size = truth.size();
  const counting::IdMap truth_ids = id_map(truth, size), predicted_ids = id_map(predicted, size);
  auto pairs = without_gil(
      [&] { return counting::count_id_pairs(truth_ids, predicted_ids, size, use_threads); });
  const auto count = static_cast<py::ssize_t>(pairs.size() / 3);
  return to_array(std::move(pairs), {count, 3});
}

void unfilter_rows(Array<uint8_t> stream, size_t height, size_t pixel_bytes) {
  const std::span bytes(stream.mutable_data(), stream.size());
  if (pixel_bytes < 1 || pixel_bytes > 4 || height == 0 || bytes.size() / height < 2 ||
      (bytes.size() / height - 1) % pixel_bytes != 0) {
    throw_input_error("a PNG stream must hold rows of whole pixels");
  }
  without_gil([&] { counting::unfilter_rows(bytes, height, pixel_bytes); });
}

}  // namespace

void bind_segmentation(py::module_& module) {
  py::class_<PixelCounts>(module, "PixelCounts")
      .def(py::init<size_t>())
      .def(py::init(&from_arrays))
      .def("__reduce__", reduce)
      .def_property_readonly("num_classes", &PixelCounts::num_classes)
      .def_property_readonly("images", &PixelCounts::images)
      .def_property_readonly("pixels", &PixelCounts::pixels)
      .def("add", &PixelCounts::add)
      .def("confusion", confusion)
      .def("tallies", tallies)
      .def("pixels_one_off", &PixelCounts::pixels_one_off)
      .def("mean_iou", mean_iou);
  module.def("are_label_maps", are_label_maps);
  module.def("count_confusion", count_confusion);
  module.def("count_id_pairs", count_id_pairs);
  module.def("unfilter_rows", unfilter_rows, py::arg().noconvert(), py::arg(), py::arg());
}

}  // namespace boxscore::bindings

#include <algorithm>

#include "bindings/arrays.hpp"
#include "bindings/topics.hpp"
#include "counting/confusion.hpp"
#include "counting/id_pairs.hpp"
#include "counting/png_rows.hpp"

namespace boxscore::bindings {
namespace {

// `colours` lets a label be the 3 or 4 bytes of a pixel, as a void dtype.
simd::Labels labels_of(const py::array& map, py::ssize_t size, bool colours = false) {
  const char kind = map.dtype().kind();
  const auto bytes = static_cast<size_t>(map.itemsize());
  const bool is_label = colours ? bytes == 3 || bytes == 4 : kind == 'i' || kind == 'u';
  const bool is_contiguous =
      (static_cast<unsigned>(map.flags()) & unsigned{py::array::c_style}) != 0;
  if (!is_label || !is_contiguous || map.size() != size) {
    refuse("label maps must be contiguous arrays of integers, of one size");
  }
  return {map.data(), bytes, kind == 'i'};
}

counting::IdMap id_map(const py::array& map, py::ssize_t size) {
  const bool is_colour = map.dtype().kind() == 'V';
  return {labels_of(map, size, is_colour), is_colour};
}

// `table` is a LabelTable of boxscore.segmentation.labels.
counting::ClassMaps class_maps(simd::Labels labels, const py::tuple& table, size_t num_classes) {
  const auto held = py::reinterpret_borrow<py::object>(table[2]);
  if (!Array<uint16_t>::check_(held)) refuse("a label table must hold uint16 classes");
  const auto classes = view(py::reinterpret_borrow<Array<uint16_t>>(held));
  if (classes.size() < 3 || classes.size() > UINT16_MAX + size_t{1} ||
      *std::max_element(classes.begin(), classes.end()) > num_classes + 1) {
    refuse("a label table must hold a class for each code");
  }
  const auto span = static_cast<uint16_t>(classes.size() - 2);
  return {labels, {table[0].cast<int64_t>(), span, table[1].cast<int64_t>()}, classes};
}

py::object count_confusion(const py::array& truth, const py::array& predicted,
                           const py::tuple& truth_table, const py::tuple& predicted_table,
                           size_t num_classes, size_t images, bool use_threads) {
  const py::ssize_t size = truth.size();
  const auto truth_maps = class_maps(labels_of(truth, size), truth_table, num_classes);
  const auto predicted_maps = class_maps(labels_of(predicted, size), predicted_table, num_classes);
  const size_t pixels = images == 0 ? 0 : size / images;
  counting::Confusion counted = without_gil([&] {
    return counting::count_confusion(truth_maps, predicted_maps, num_classes, images, pixels,
                                     use_threads);
  });
  if (!counted.is_valid) return py::none();
  return py::make_tuple(to_array(std::move(counted.rows)),
                        to_rows<int64_t>(std::move(counted.tallies)));
}

size_t classes_of(const Array<int64_t>& matrix) {
  if (matrix.ndim() != 2 || matrix.shape(1) != matrix.shape(0) + 1) {
    refuse("a confusion matrix must have one column more than it has rows");
  }
  return matrix.shape(0);
}

void add_rows(Array<int64_t> matrix, const Array<int64_t>& rows) {
  const size_t classes = classes_of(matrix);
  if (rows.size() % (classes + 2) != 0) refuse("the rows must be as wide as the matrix");
  counting::add_rows(view(rows), classes, matrix.mutable_data());
}

py::tuple class_overlaps(const Array<int64_t>& matrix, const py::list& exclude) {
  const size_t classes = classes_of(matrix);
  std::vector<int64_t> unions = counting::class_unions(matrix.data(), classes);
  for (const py::handle label : exclude) unions.at(label.cast<size_t>()) = 0;
  const size_t kept = classes - std::count(unions.begin(), unions.end(), 0);
  const py::list intersections(kept), kept_unions(kept);
  for (size_t label = 0, at = 0; label < classes; ++label) {
    if (unions[label] == 0) continue;
    intersections[at] = *matrix.data(label, label);
    kept_unions[at++] = unions[label];
  }
  return py::make_tuple(intersections, kept_unions);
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
    refuse("a PNG stream must hold rows of whole pixels");
  }
  without_gil([&] { counting::unfilter_rows(bytes, height, pixel_bytes); });
}

void bind(py::module_& module) {
  module.def("count_confusion", count_confusion);
  module.def("add_rows", add_rows, py::arg().noconvert(), py::arg());
  module.def("class_overlaps", class_overlaps);
  module.def("count_id_pairs", count_id_pairs);
  module.def("unfilter_rows", unfilter_rows, py::arg().noconvert(), py::arg(), py::arg());
}

const Submodule submodule("segmentation", bind);

}  // namespace
}  // namespace boxscore::bindings

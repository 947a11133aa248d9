#include "detection/packing.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/errors.hpp"
#include "boxes/boxes.hpp"

namespace boxscore::streaming {
namespace {

using simd::BoxFormat;

// A packed image is this header, followed by its labels, boxes, values and crowd flags. Nothing in
// it is aligned, so it is read with memcpy.
struct Header {
  uint32_t rows;
  // The size of one number in each column, or 0 if the column is absent.
  uint8_t label_bytes, coordinate_bytes, value_bytes, flag_bytes;

  size_t packed_size() const {
    const size_t row_bytes = label_bytes + 4 * coordinate_bytes + value_bytes + flag_bytes;
    return sizeof(Header) + rows * row_bytes;
  }
};

template <class T>
uint8_t element_bytes(std::span<const T> column) {
  return column.empty() ? 0 : sizeof(T);
}

uint8_t element_bytes(const Reals& reals) {
  return std::visit([](auto column) { return element_bytes(column); }, reals);
}

template <class T>
void append(std::span<const T> column, std::string& packed) {
  packed.append(reinterpret_cast<const char*>(column.data()), column.size_bytes());
}

void append_labels(std::span<const int64_t> labels, std::string& packed) {
  for (const int64_t label : labels) {
    if (!std::in_range<int32_t>(label)) throw_input_error("labels must fit in int32, got ", label);
  }
  const Buffer<int32_t> narrowed(labels.begin(), labels.end());
  append<int32_t>(narrowed, packed);
}

template <class T>
Buffer<T> converted(std::span<const T> boxes, BoxFormat from, BoxFormat to) {
  Buffer<T> result(boxes.size());
  geometry::convert_boxes(boxes, from, to, result.data());
  return result;
}

// Centers are converted by way of corners, as in torchmetrics. The rounding of that detour decides
// the matches whose IoU lies exactly on a threshold.
template <class T>
Buffer<T> as_xywh(std::span<const T> boxes, BoxFormat format) {
  if (format != BoxFormat::cxcywh) return converted(boxes, format, BoxFormat::xywh);
  const Buffer<T> corners = converted(boxes, format, BoxFormat::xyxy);
  return converted<T>(corners, BoxFormat::xyxy, BoxFormat::xywh);
}

Header read_header(std::string_view packed) {
  Header header{};
  if (packed.size() >= sizeof(Header)) std::memcpy(&header, packed.data(), sizeof(Header));
  if (header.label_bytes != sizeof(int32_t) || header.packed_size() != packed.size()) {
    throw_input_error("the state of the metric is damaged");
  }
  return header;
}

template <class T>
T read_number(const char* column, size_t index) {
  T number;
  std::memcpy(&number, column + index * sizeof(T), sizeof(T));
  return number;
}

template <class T>
void widen(const char* stored, std::span<double> out) {
  for (size_t index = 0; index < out.size(); ++index) out[index] = read_number<T>(stored, index);
}

// Reads `count` numbers of `bytes` each into `column`, from index `first`, unless no image has that
// column. Returns where the next stored column begins.
const char* read_column(const char* stored, uint8_t bytes, size_t first, size_t count,
                        Buffer<double>& column) {
  if (column.empty()) return stored;
  const std::span<double> out(column.data() + first, count);
  switch (bytes) {
    case sizeof(double):
      widen<double>(stored, out);
      break;
    case sizeof(float):
      widen<float>(stored, out);
      break;
    case sizeof(uint8_t):
      widen<uint8_t>(stored, out);
      break;
    default:
      std::ranges::fill(out, 0.0);
  }
  return stored + count * bytes;
}

UnpackedColumns allocate_columns(std::span<const std::string_view> images) {
  size_t rows = 0;
  bool has_boxes = false, has_values = false, has_flags = false;
  for (const std::string_view packed : images) {
    const Header header = read_header(packed);
    rows += header.rows;
    has_boxes |= header.coordinate_bytes != 0;
    has_values |= header.value_bytes != 0;
    has_flags |= header.flag_bytes != 0;
  }
  UnpackedColumns columns;
  columns.image_indices.resize(rows);
  columns.label_codes.resize(rows);
  if (has_boxes) columns.boxes_xywh.resize(4 * rows);
  if (has_values) columns.values.resize(rows);
  if (has_flags) columns.is_crowd.resize(rows);
  return columns;
}

}  // namespace

std::string pack(const ImageColumns& columns, BoxFormat format) {
  const Header header{.rows = static_cast<uint32_t>(columns.labels.size()),
                      .label_bytes = sizeof(int32_t),
                      .coordinate_bytes = element_bytes(columns.boxes),
                      .value_bytes = element_bytes(columns.values),
                      .flag_bytes = element_bytes(columns.is_crowd)};
  std::string packed;
  packed.reserve(header.packed_size());
  append(std::span(&header, 1), packed);
  append_labels(columns.labels, packed);
  std::visit([&]<class T>(std::span<const T> boxes) { append<T>(as_xywh(boxes, format), packed); },
             columns.boxes);
  std::visit([&](auto values) { append(values, packed); }, columns.values);
  append(columns.is_crowd, packed);
  return packed;
}

UnpackedColumns unpack(std::span<const std::string_view> images) {
  UnpackedColumns columns = allocate_columns(images);
  size_t first = 0;
  for (size_t image = 0; image < images.size(); ++image) {
    const Header header = read_header(images[image]);
    const size_t rows = header.rows;
    const char* stored = images[image].data() + sizeof(Header);
    for (size_t row = 0; row < rows; ++row) {
      columns.image_indices[first + row] = static_cast<int32_t>(image);
      columns.label_codes[first + row] = columns.labels.code(read_number<int32_t>(stored, row));
    }
    stored += rows * header.label_bytes;
    stored = read_column(stored, header.coordinate_bytes, 4 * first, 4 * rows, columns.boxes_xywh);
    stored = read_column(stored, header.value_bytes, first, rows, columns.values);
    read_column(stored, header.flag_bytes, first, rows, columns.is_crowd);
    first += rows;
  }
  return columns;
}

}  // namespace boxscore::streaming

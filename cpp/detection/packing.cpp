#include "detection/packing.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "boxes/boxes.hpp"

namespace boxscore::streaming {
namespace {

// Begins a packed image. The columns follow in an order that keeps each aligned.
struct alignas(double) Layout {
  uint32_t rows;
  uint8_t coordinate_bytes, value_bytes, flag_bytes;  // Of one number; 0 for an absent column.
  uint8_t padding = 0;                                // Equal records give equal bytes.

  static size_t boxes() { return sizeof(Layout); }
  size_t values() const { return boxes() + size_t{rows} * 4 * coordinate_bytes; }
  size_t labels() const { return values() + size_t{rows} * value_bytes; }
  size_t flags() const { return labels() + size_t{rows} * sizeof(int32_t); }
  size_t size() const { return flags() + size_t{rows} * flag_bytes; }
};

uint8_t bytes_of_each(const Reals& reals) {
  return std::visit([](auto all) -> uint8_t { return all.empty() ? 0 : sizeof(all[0]); }, reals);
}

Layout layout_of(const Records& records) {
  return {static_cast<uint32_t>(records.labels.size()), bytes_of_each(records.boxes),
          bytes_of_each(records.values), static_cast<uint8_t>(records.is_crowd.empty() ? 0 : 1)};
}

Layout layout_of(std::string_view packed) {
  Layout layout{};
  if (packed.size() >= sizeof(Layout)) std::memcpy(&layout, packed.data(), sizeof(Layout));
  if (layout.size() != packed.size()) throw_input_error("the state of the metric is damaged");
  return layout;
}

// torchmetrics takes centres through corners, and that rounding decides matches on a threshold.
template <class T>
void write_xywh(std::span<const T> boxes, simd::BoxFormat format, T* out) {
  using simd::BoxFormat;
  const auto convert = geometry::box_functions<T>().convert;
  const size_t count = boxes.size() / 4;
  Buffer<T> corners;
  if (format == BoxFormat::cxcywh) {
    corners.resize(boxes.size());
    convert(boxes.data(), count, format, BoxFormat::xyxy, corners.data());
    boxes = corners;
    format = BoxFormat::xyxy;
  }
  convert(boxes.data(), count, format, BoxFormat::xywh, out);
}

// Fills the rows of one image in a column that has `width` numbers a row, unless it is empty.
void widen(const char* stored, uint8_t bytes, size_t first_row, size_t rows, size_t width,
           Buffer<double>& column) {
  if (column.empty()) return;
  double* const out = column.data() + first_row * width;
  const auto copy = [&]<class T>(T) {
    std::copy_n(reinterpret_cast<const T*>(stored), rows * width, out);
  };
  if (bytes == sizeof(double)) return copy(double{});
  if (bytes == sizeof(float)) return copy(float{});
  if (bytes == sizeof(uint8_t)) return copy(uint8_t{});
  std::fill_n(out, rows * width, 0.0);
}

void encode_labels(std::span<const std::string_view> images, Columns& columns) {
  int32_t* out = columns.label.data();
  for (const std::string_view packed : images) {
    const Layout layout = layout_of(packed);
    const auto* labels = reinterpret_cast<const int32_t*>(packed.data() + layout.labels());
    for (const int32_t label : std::span(labels, layout.rows)) {
      *out++ = columns.labels.code({Id::Form::integer, label, {}});
    }
  }
}

}  // namespace

size_t packed_size(const Records& records) { return layout_of(records).size(); }

void pack(const Records& records, simd::BoxFormat format, char* out) {
  const Layout layout = layout_of(records);
  std::memcpy(out, &layout, sizeof(Layout));
  std::visit(
      [&]<class T>(std::span<const T> boxes) {
        write_xywh(boxes, format, reinterpret_cast<T*>(out + Layout::boxes()));
      },
      records.boxes);
  std::visit(
      [&]<class T>(std::span<const T> values) {
        std::copy(values.begin(), values.end(), reinterpret_cast<T*>(out + layout.values()));
      },
      records.values);
  std::copy(records.labels.begin(), records.labels.end(),
            reinterpret_cast<int32_t*>(out + layout.labels()));
  std::transform(records.is_crowd.begin(), records.is_crowd.end(), out + layout.flags(),
                 [](int64_t flag) { return flag != 0; });
}

Columns unpack(std::span<const std::string_view> images) {
  std::vector<size_t> first_row{0};
  bool has_boxes = false, has_values = false, has_flags = false;
  for (const std::string_view packed : images) {
    const Layout layout = layout_of(packed);
    first_row.push_back(first_row.back() + layout.rows);
    has_boxes |= layout.coordinate_bytes != 0;
    has_values |= layout.value_bytes != 0;
    has_flags |= layout.flag_bytes != 0;
  }
  const size_t rows = first_row.back();
  Columns columns;
  columns.image.resize(rows);
  columns.label.resize(rows);
  columns.boxes_xywh.resize(has_boxes ? 4 * rows : 0);
  columns.values.resize(has_values ? rows : 0);
  columns.is_crowd.resize(has_flags ? rows : 0);

  const auto unpack_image = [&](size_t image) {
    const Layout layout = layout_of(images[image]);
    const char* const bytes = images[image].data();
    const size_t first = first_row[image], count = layout.rows;
    std::fill_n(columns.image.data() + first, count, static_cast<int32_t>(image));
    widen(bytes + Layout::boxes(), layout.coordinate_bytes, first, count, 4, columns.boxes_xywh);
    widen(bytes + layout.values(), layout.value_bytes, first, count, 1, columns.values);
    widen(bytes + layout.flags(), layout.flag_bytes, first, count, 1, columns.is_crowd);
  };
  // Labels share one dictionary, so they are one task; the rest is split by image.
  constexpr size_t kParts = 8, kRowsPerThread = 32768;
  parallel_for(1 + kParts, workers_for(rows, kRowsPerThread), [&](size_t task, size_t /*worker*/) {
    if (task == 0) return encode_labels(images, columns);
    const size_t end = images.size() * task / kParts;
    for (size_t image = images.size() * (task - 1) / kParts; image < end; ++image) {
      unpack_image(image);
    }
  });
  return columns;
}

}  // namespace boxscore::streaming

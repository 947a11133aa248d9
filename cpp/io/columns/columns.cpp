#include "io/columns/columns.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "base/pages.hpp"
#include "simd/dispatch.hpp"
#include "simd/packing_kernels.hpp"

namespace boxscore {

void Column::seek(size_t row) {
  if (row < rows && kind == FieldKind::numbers) numbers.resize(numbers.size() - cells.back());
  for (size_t skipped = rows; skipped < row; ++skipped) {
    missing.push_back(static_cast<int32_t>(skipped));
  }
  switch (kind) {
    case FieldKind::id:
      cells.resize(row, -1);
      break;
    case FieldKind::number:
    case FieldKind::flag:
    case FieldKind::rotation:
      numbers.resize(row, 0);
      break;
    case FieldKind::numbers:
      cells.resize(row, 0);
      break;
    case FieldKind::mask:
      masks.resize(row, MaskEntry{});
      break;
  }
  rows = row;
}

void Column::note_fault(size_t row, std::string description) {
  if (!fault) fault = {row, std::move(description)};
}

bool Column::has_room_for(const Column& other, size_t first_row) const {
  if (other.rows == 0) return true;
  if (divisor && !other.fits_divisor(*divisor)) return false;
  const size_t skipped_rows = first_row - rows;
  const auto fits = [&](const auto& buffer, const auto& more) {
    return buffer.empty() || buffer.size() + skipped_rows + more.size() <= buffer.capacity();
  };
  return fits(cells, other.cells) && fits(numbers, other.numbers) && fits(packed, other.numbers) &&
         fits(text, other.text) && fits(masks, other.masks);
}

Placement Column::place(const Column& other, size_t first_row) {
  if (divisor && !other.fits_divisor(*divisor)) unpack();
  seek(first_row);
  rows += other.rows;
  for (const int32_t row : other.missing) missing.push_back(static_cast<int32_t>(first_row + row));
  std::vector<int32_t> codes(other.ids.size() + 1, -1);
  for (size_t code = 0; code < other.ids.size(); ++code)
    codes[code + 1] = ids.code(other.ids[code]);
  const int64_t numbers_before = divisor ? std::ssize(packed) : std::ssize(numbers);
  const int64_t text_before = std::ssize(text);
  return {&other,
          grow(cells, other.cells.size()),
          grow(numbers, divisor ? 0 : other.numbers.size()),
          grow(packed, divisor ? other.numbers.size() : 0),
          divisor,
          grow(text, other.text.size()),
          grow(masks, other.masks.size()),
          numbers_before,
          text_before,
          std::move(codes)};
}

void Placement::copy() const noexcept {
  const auto write = [](const auto& values, auto* to, const auto& convert) {
    prefault(to, values.size() * sizeof *to);
    std::transform(values.begin(), values.end(), to, convert);
  };
  if (source->kind == FieldKind::id) {
    write(source->cells, cells, [&](int32_t code) { return codes[code + 1]; });
  } else {
    write(source->cells, cells, std::identity());
  }
  if (const Buffer<double>& values = source->numbers; divisor) {
    prefault(packed, values.size() * sizeof *packed);
    simd::kernels<simd::PackingKernels>().pack(values.data(), values.size(), *divisor, packed);
  } else {
    write(values, numbers, std::identity());
  }
  write(source->text, text, std::identity());
  write(source->masks, masks, [&](MaskEntry mask) {
    const int64_t shift = mask.form == MaskEntry::kCompressed ? text_before : numbers_before;
    mask.begin += shift;
    mask.end += shift;
    return mask;
  });
}

void Column::reserve_like(const Column& sample, double scale) {
  const auto scaled = [&](const auto& buffer) {
    return static_cast<size_t>(static_cast<double>(buffer.size()) * scale);
  };
  cells.reserve(scaled(sample.cells));
  if (sample.fitting_divisors.empty()) {
    numbers.reserve(scaled(sample.numbers));
  } else {
    divisor = sample.fitting_divisors.front();
    packed.reserve(scaled(sample.numbers));
  }
  text.reserve(scaled(sample.text));
  masks.reserve(scaled(sample.masks));
}

void Column::find_divisors() {
  fitting_divisors.clear();
  if (kind != FieldKind::numbers && kind != FieldKind::mask) return;
  for (const double candidate : kind == FieldKind::mask ? kMaskDivisors : kDivisors) {
    if (simd::kernels<simd::PackingKernels>().can_pack(numbers.data(), numbers.size(), candidate)) {
      fitting_divisors.push_back(candidate);
    }
  }
}

bool Column::fits_divisor(double candidate) const {
  return std::count(fitting_divisors.begin(), fitting_divisors.end(), candidate) > 0;
}

void Column::unpack() {
  if (!divisor) return;
  numbers.reserve(packed.capacity());
  numbers.resize(packed.size());
  Coordinates(packed, *divisor).read(0, numbers);
  packed = Buffer<float>();
  divisor.reset();
}

void Column::clear() {
  rows = 0;
  cells.clear();
  numbers.clear();
  text.clear();
  masks.clear();
  ids.clear();
  missing.clear();
  fault.reset();
}

Columns::Columns(const std::vector<Field>& fields) : columns_(fields.begin(), fields.end()) {
  const auto replaces_box = [](const Field& field) { return field.replaces_box; };
  if (std::any_of(fields.begin(), fields.end(), replaces_box)) replaced_box_ = find("bbox");
}

size_t Columns::find(std::string_view name, bool replaces_box) const {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].name == name && columns_[i].replaces_box == replaces_box) return i;
  }
  return kNotFound;
}

bool Columns::has_room_for(const Columns& other) const {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (!columns_[i].has_room_for(other.columns_[i], rows)) return false;
  }
  return true;
}

std::vector<Placement> Columns::place(const Columns& other) {
  if (rows + other.rows > kMaxRows) throw_input_error("more than ", kMaxRows, " records");
  std::vector<Placement> placements;
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = other.columns_[i];
    if (column.fault) columns_[i].note_fault(rows + column.fault->row, column.fault->description);
    if (column.rows > 0) placements.push_back(columns_[i].place(column, rows));
  }
  rows += other.rows;
  return placements;
}

void Columns::reserve_like(const Columns& sample, double scale) {
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].reserve_like(sample.columns_[i], scale);
}

void Columns::finish() {
  for (Column& column : columns_) {
    const bool has_values = column.missing.size() < column.rows;
    if (has_values) column.seek(rows);
    column.rows = has_values ? rows : 0;
  }
}

void Columns::clear() {
  rows = 0;
  for (Column& column : columns_) column.clear();
}

}  // namespace boxscore

#include "io/columns/columns.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"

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
      masks.resize(row);
      break;
  }
  rows = row;
}

void Column::note_fault(size_t row, std::string description) {
  if (!fault) fault = {row, std::move(description)};
}

void Column::append(const Column& other, size_t first_row) {
  if (other.fault) note_fault(first_row + other.fault->row, other.fault->description);
  if (other.rows == 0) return;
  seek(first_row);
  for (const int32_t row : other.missing) missing.push_back(static_cast<int32_t>(first_row + row));
  for (MaskEntry mask : other.masks) {
    const size_t shift = mask.form == MaskEntry::kCompressed ? text.size() : numbers.size();
    mask.begin += static_cast<int64_t>(shift);
    mask.end += static_cast<int64_t>(shift);
    masks.push_back(mask);
  }
  extend(numbers, other.numbers);
  extend(text, other.text);
  if (kind == FieldKind::id) {
    // Shifted by one, so that the code -1 of a missing id maps to itself.
    std::vector<int32_t> recode(other.ids.size() + 1, -1);
    for (size_t code = 0; code < other.ids.size(); ++code) {
      recode[code + 1] = ids.code(other.ids[code]);
    }
    cells.resize(first_row + other.rows);
    std::transform(other.cells.begin(), other.cells.end(), cells.data() + first_row,
                   [&](int32_t code) { return recode[code + 1]; });
  } else {
    extend(cells, other.cells);
  }
  rows += other.rows;
}

void Column::reserve_like(const Column& sample, double scale) {
  const auto scaled = [&](const auto& buffer) {
    return static_cast<size_t>(static_cast<double>(buffer.size()) * scale);
  };
  cells.reserve(scaled(sample.cells));
  numbers.reserve(scaled(sample.numbers));
  text.reserve(scaled(sample.text));
  masks.reserve(scaled(sample.masks));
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

void Columns::append(const Columns& other) {
  if (rows + other.rows > kMaxRows) throw_input_error("more than ", kMaxRows, " records");
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].append(other.columns_[i], rows);
  rows += other.rows;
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

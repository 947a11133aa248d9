#include "io/columns/table.hpp"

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

void Column::note_fault(size_t row, std::string found) {
  if (!fault) fault = {row, std::move(found)};
}

void Column::append(const Column& other, size_t first_row) {
  if (other.fault) note_fault(first_row + other.fault->row, other.fault->found);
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

size_t Table::find(std::string_view name) const {
  const auto is_named = [&](const Column& column) { return column.name == name; };
  return std::find_if(columns.begin(), columns.end(), is_named) - columns.begin();
}

void Table::append(const Table& other) {
  if (rows + other.rows > kMaxRows) throw_input_error("more than ", kMaxRows, " records");
  for (size_t i = 0; i < columns.size(); ++i) columns[i].append(other.columns[i], rows);
  rows += other.rows;
}

void Table::reserve_like(const Table& sample, double scale) {
  for (size_t i = 0; i < columns.size(); ++i) columns[i].reserve_like(sample.columns[i], scale);
}

void Table::finish() {
  for (Column& column : columns) {
    const bool has_values = column.missing.size() < column.rows;
    if (has_values) column.seek(rows);
    column.rows = has_values ? rows : 0;
  }
}

void Table::clear() {
  rows = 0;
  for (Column& column : columns) column.clear();
}

}  // namespace boxscore

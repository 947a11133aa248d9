// Records as columns. A table holds what its source gave and judges nothing: a field that is absent
// or of the wrong type is only noted, and becomes an error if a metric turns out to need it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "io/columns/ids.hpp"
#include "io/columns/masks.hpp"

namespace boxscore {

// Rows are numbered in 32 bits throughout the core.
constexpr size_t kMaxRows = INT32_MAX;

enum class FieldKind : uint8_t {
  id,       // `cells` holds a code of `ids`, or -1.
  number,   // `numbers` holds the value, or 0.
  flag,     // The same, but true and false are allowed.
  numbers,  // `cells` holds the length of each list, and `numbers` the lists end to end.
  mask,     // `masks` points into `numbers` and `text`.
};

struct Field {
  std::string name;
  FieldKind kind;
};

struct Fault {
  size_t row;
  std::string found;  // What stood there, as in "got text".
};

struct Column : Field {
  explicit Column(const Field& field) : Field(field) {}

  // Makes `row` the next to be filled: notes the rows before it as missing, or takes back a value
  // that a record gives twice.
  void seek(size_t row);
  void note_fault(size_t row, std::string found);
  void append(const Column& other, size_t first_row);
  void reserve_like(const Column& sample, double scale);
  void clear();

  size_t rows = 0;  // Stays 0, at no cost, while no record has the field.
  Buffer<int32_t> cells;
  Buffer<double> numbers;
  Buffer<char> text;
  Buffer<MaskEntry> masks;
  IdDictionary ids;
  Buffer<int32_t> missing;
  std::optional<Fault> fault;  // The first. The values of a faulty column mean nothing.
};

struct Table {
  explicit Table(const std::vector<Field>& fields) : columns(fields.begin(), fields.end()) {}

  // The position of a column, or the number of columns.
  size_t find(std::string_view name) const;
  void append(const Table& other);
  // Reserves room for `scale` times the contents of `sample`.
  void reserve_like(const Table& sample, double scale);
  // Pads each column to the full number of rows, or leaves it with none if it has no value.
  void finish();
  void clear();

  size_t rows = 0;
  std::vector<Column> columns;
};

}  // namespace boxscore

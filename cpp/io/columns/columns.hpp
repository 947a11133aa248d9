// Records stored as columns. Nothing is validated here: a field that is absent or has the wrong
// type is only noted, and becomes an error if a metric turns out to need it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "io/columns/coordinates.hpp"
#include "io/columns/ids.hpp"
#include "io/columns/masks.hpp"

namespace boxscore {

// Rows are numbered in 32 bits throughout the core.
constexpr size_t kMaxRows = INT32_MAX;

// What a field holds, and so which buffers of its Column are used.
enum class FieldKind : uint8_t {
  id,        // `cells` holds a code of `ids`, or -1.
  number,    // `numbers` holds the value, or 0.
  flag,      // Like a number, but true and false are allowed.
  rotation,  // Like a number, taken from the member "rotation" of an object.
  numbers,   // `cells` holds the length of each list, and `numbers` or `packed` all their items.
  mask,      // `masks` points into `text`, and into `numbers` or `packed`.
};

struct Field {
  std::string name;
  FieldKind kind;
  // Read it only from records without a "bbox". A box evaluation needs masks and keypoints only to
  // make up for a missing box, and they are most of a file.
  bool replaces_box = false;
};

// A value of the wrong type.
struct Fault {
  size_t row;
  std::string description;  // Completes a message that ends in "got ...".
};

struct Column;

// The room that a column has made for the values of another. Both must stay where they are until
// the values are copied.
struct Placement {
  void copy() const noexcept;

  const Column* source;
  int32_t* cells;
  double* numbers;
  float* packed;  // Takes the place of `numbers` if there is a divisor.
  std::optional<double> divisor;
  char* text;
  MaskEntry* masks;
  int64_t numbers_before, text_before;
  std::vector<int32_t> codes;  // The new code of each id, after an entry for a missing one.
};

struct Column : Field {
  explicit Column(const Field& field) : Field(field) {}

  // Makes `row` the next to be filled. Skipped rows are noted as missing. If the row is already
  // filled, because its record repeats a key, the earlier value is dropped.
  void seek(size_t row);
  void note_fault(size_t row, std::string description);
  // Whether `place` can leave the values where they are.
  bool has_room_for(const Column& other, size_t first_row) const;
  // Appends the rows of `other`, but leaves their values to be copied.
  Placement place(const Column& other, size_t first_row);
  void reserve_like(const Column& sample, double scale);
  // Notes the divisors with which the lists could be packed.
  void find_divisors();
  bool fits_divisor(double candidate) const;
  void unpack();
  void clear();

  size_t rows = 0;  // Stays 0 while no record has the field.
  Buffer<int32_t> cells;
  Buffer<double> numbers;
  Buffer<float> packed;
  std::optional<double> divisor;         // Set if the lists are in `packed`.
  std::vector<double> fitting_divisors;  // What `find_divisors` found.
  Buffer<char> text;
  Buffer<MaskEntry> masks;
  IdDictionary ids;
  Buffer<int32_t> missing;     // The rows without a value.
  std::optional<Fault> fault;  // The first one. The values of a faulty column mean nothing.
};

// A column for each field.
class Columns {
 public:
  static constexpr size_t kNotFound = SIZE_MAX;

  explicit Columns(const std::vector<Field>& fields);

  Column& operator[](size_t index) { return columns_[index]; }
  auto begin() { return columns_.begin(); }
  auto end() { return columns_.end(); }
  auto begin() const { return columns_.begin(); }
  auto end() const { return columns_.end(); }

  // The index of the column with this name and this value of `replaces_box`, or kNotFound.
  size_t find(std::string_view name, bool replaces_box = false) const;

  // Whether the record just read into `row` has no box, while some fields would replace it.
  bool lacks_box(size_t row) const {
    if (replaced_box_ == kNotFound) return false;
    const Column& boxes = columns_[replaced_box_];
    return boxes.rows <= row || boxes.cells[row] == 0;
  }

  // Like the methods of Column. Copies to different placements may run at the same time.
  bool has_room_for(const Columns& other) const;
  std::vector<Placement> place(const Columns& other);
  // Reserves room for `scale` times the contents of `sample`. If that has found a divisor for some
  // lists, those that are placed later are packed, for as long as all of them fit it.
  void reserve_like(const Columns& sample, double scale);
  // Pads each column to the full number of rows. One without any value is left with no rows.
  void finish();
  void clear();

  size_t rows = 0;

 private:
  std::vector<Column> columns_;
  size_t replaced_box_ = kNotFound;  // The index of "bbox", if any field replaces it.
};

}  // namespace boxscore

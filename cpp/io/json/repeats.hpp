// Reading records that repeat the one before them in all but their numbers, as most results do.
//
// The text of a record that was parsed, with its numbers cut out, is a pattern. Text that follows
// the pattern needs no parsing, since it is valid and has the same fields. Its numbers are
// converted several at once, and go into the columns a batch of records at a time.
#pragma once

#include <span>
#include <vector>

#include "io/columns/columns.hpp"
#include "io/json/source.hpp"
#include "simd/pattern_kernels.hpp"

namespace boxscore::json {

class RepeatReader {
 public:
  // Starts on the text of a window. Records that begin at the offset `stop` or later are left.
  void start(const Window& window, size_t stop);

  // Appends to `columns` the repeats of their last record, which began at `record`. The scanner is
  // at the next record, and is moved past the repeats.
  void read_after(const char* record, Scanner& scanner, Columns& columns) {
    if (--records_until_try_ == 0) try_reading(record, scanner, columns);
  }

 private:
  // The numbers of a record that go into one column. An id that is text has none.
  struct Slice {
    Column* column;
    size_t first, count;
  };

  void try_reading(const char* record, Scanner& scanner, Columns& columns);
  bool learn_pattern(const char* record, const char* next_record, Columns& columns);
  void cut_out_numbers(Scanner& value);
  void add_steps(const char* end, bool has_decimal);
  void read_repeats(Scanner& scanner, Columns& columns);
  void append(const Slice& slice, const double* values, size_t records) const;

  const simd::PatternKernels* kernels_ = &simd::kernels<simd::PatternKernels>();
  std::span<const char> text_;
  size_t stop_ = 0;              // An offset in `text_`.
  Buffer<uint64_t> non_digits_;  // Empty until a pattern is found in the text.

  std::vector<simd::PatternStep> steps_;
  const char* steps_end_ = nullptr;  // How far into the record the steps reach.
  size_t decimals_ = 0;
  std::vector<Slice> slices_;

  size_t pause_ = 1, records_until_try_ = 1;
};

}  // namespace boxscore::json

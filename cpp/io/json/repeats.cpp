#include "io/json/repeats.hpp"

#include <algorithm>

namespace boxscore::json {
namespace {

constexpr size_t kMaxDecimals = simd::PatternKernels::kMaxDecimals;

// Whether a value of this type went into the column as it stands, and so can be repeated.
bool is_plain(const Column& column, ValueType type) {
  switch (column.kind) {
    case FieldKind::id:
      return type == ValueType::number || type == ValueType::text;
    case FieldKind::number:
    case FieldKind::flag:
      return type == ValueType::number;
    case FieldKind::numbers:
      return type == ValueType::list;
    default:
      return false;
  }
}

}  // namespace

void RepeatReader::start(const Window& window, size_t stop) {
  text_ = window.text();
  stop_ = stop - window.offset_of(text_.data());
  non_digits_.clear();
}

void RepeatReader::try_reading(const char* record, Scanner& scanner, Columns& columns) {
  const size_t rows_before = columns.rows;
  if (learn_pattern(record, scanner.position(), columns)) read_repeats(scanner, columns);
  // Learning a pattern takes as long as parsing a few records. Where that is in vain, as with
  // masks, it is tried less and less often.
  constexpr size_t kWorthwhileRepeats = 16, kMaxPause = 256;
  pause_ = columns.rows - rows_before >= kWorthwhileRepeats ? 1 : std::min(2 * pause_, kMaxPause);
  records_until_try_ = pause_;
}

bool RepeatReader::learn_pattern(const char* record, const char* next_record, Columns& columns) {
  constexpr ptrdiff_t kMaxRecordBytes = 64 * kMaxDecimals;
  if (next_record - record > kMaxRecordBytes) return false;
  steps_.clear();
  steps_end_ = record;
  decimals_ = 0;
  slices_.clear();

  bool can_repeat = true;
  Scanner(record).each_member([&](std::string_view key, Scanner& value) {
    can_repeat &= columns.find(key, /*replaces_box=*/true) == Columns::kNotFound;
    const size_t index = columns.find(key), first = decimals_;
    const ValueType type = value.type();
    cut_out_numbers(value);
    if (index == Columns::kNotFound) return;
    Column& column = columns[index];
    const bool is_second = std::any_of(slices_.begin(), slices_.end(),
                                       [&](const Slice& slice) { return slice.column == &column; });
    can_repeat &= is_plain(column, type) && !column.fault && !is_second;
    slices_.push_back({&column, first, decimals_ - first});
  });
  add_steps(next_record, /*has_decimal=*/false);
  return can_repeat && decimals_ > 0 && decimals_ <= kMaxDecimals;
}

// Consumes a value, and ends a step at each number that it is or that it lists.
void RepeatReader::cut_out_numbers(Scanner& value) {
  const auto cut_out = [&](Scanner& item) {
    if (item.type() != ValueType::number) return item.skip();
    add_steps(item.position(), /*has_decimal=*/true);
    item.skip();
    steps_end_ = item.position();
    ++decimals_;
  };
  if (value.type() == ValueType::list) return value.each_item(cut_out);
  cut_out(value);
}

// Adds the text up to `end` to the pattern.
void RepeatReader::add_steps(const char* end, bool has_decimal) {
  while (steps_end_ < end) {
    simd::PatternStep& step = steps_.emplace_back();
    std::memcpy(step.text, steps_end_, sizeof step.text);
    step.length = std::min<size_t>(end - steps_end_, sizeof step.text);
    step.compared_bits = (uint64_t{1} << step.length) - 1;
    steps_end_ += step.length;
  }
  steps_.back().has_decimal = has_decimal;
}

void RepeatReader::read_repeats(Scanner& scanner, Columns& columns) {
  if (non_digits_.empty()) {
    non_digits_.resize((text_.size() + kPadding) / 64);
    kernels_->mark_non_digits(text_.data(), non_digits_.size(), non_digits_.data());
  }
  const simd::MarkedText text{text_.data(), reinterpret_cast<const uint8_t*>(non_digits_.data())};
  const simd::Pattern pattern{steps_.data(), steps_.size(), decimals_};
  double values[kMaxDecimals];
  for (;;) {
    const size_t begin = scanner.position() - text_.data();
    const simd::Repeats repeats = kernels_->read_repeats(pattern, text, begin, stop_, values);
    if (repeats.count == 0) break;
    for (const Slice& slice : slices_) append(slice, values + slice.first, repeats.count);
    columns.rows += repeats.count;
    scanner.advance(repeats.end - begin);
  }
  scanner.skip_space();
}

// Appends a slice of each record to its column. `values` starts at the slice of the first.
void RepeatReader::append(const Slice& slice, const double* values, size_t records) const {
  Column& column = *slice.column;
  const size_t first_row = column.rows, stride = decimals_, count = slice.count;
  column.rows += records;
  if (column.kind != FieldKind::id) {
    if (column.kind == FieldKind::numbers) {
      column.cells.resize(column.rows, static_cast<int32_t>(count));
    }
    double* numbers = grow(column.numbers, records * count);
    // Lists are short, so the longer loop goes inside.
    for (size_t item = 0; item < count; ++item) {
      for (size_t row = 0; row < records; ++row) {
        numbers[row * count + item] = values[row * stride + item];
      }
    }
  } else if (count == 0) {
    const int32_t same_text = column.cells.back();
    column.cells.resize(column.rows, same_text);
  } else {
    int32_t* codes = grow(column.cells, records);
    for (size_t row = 0; row < records; ++row) {
      const double number = values[row * stride];
      const auto id = static_cast<int32_t>(number);  // A batch has at most eight whole digits.
      if (id != number) column.note_fault(first_row + row, kInexactId);
      codes[row] = column.ids.code(id);
    }
  }
}

}  // namespace boxscore::json

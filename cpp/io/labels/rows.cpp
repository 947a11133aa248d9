#include "io/labels/rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "base/parallel.hpp"
#include "io/json/numbers.hpp"
#include "io/labels/words.hpp"

namespace boxscore::folders {
namespace {

using Limits = std::numeric_limits<double>;

const char* cell_end(const char* cell) {
  while (*cell != '\n') ++cell;
  return cell;
}

// Takes the digits that `text` begins with.
std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

// Any cell, also a number that JSON would spell otherwise, such as +1, .5, 5., 007 or nan.
double to_number(std::string_view cell) {
  if (cell.empty()) return -Limits::infinity();
  const double sign = cell.starts_with('-') ? -1 : 1;
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const auto spells = [&](std::string_view word) {
    return std::equal(cell.begin(), cell.end(), word.begin(), word.end(),
                      [](char letter, char lower) { return (letter | 0x20) == lower; });
  };
  if (spells("nan") || spells("inf") || spells("infinity")) return Limits::infinity();
  if (cell.empty() || !(json::is_digit(cell[0]) || cell[0] == '.')) return Limits::quiet_NaN();

  std::string_view whole = take_digits(cell), fraction;
  if (cell.starts_with('.')) fraction = take_digits(cell = cell.substr(1));
  const bool has_more = !cell.empty() && (cell[0] | 0x20) != 'e';
  if ((whole.empty() && fraction.empty()) || has_more) return Limits::quiet_NaN();
  while (whole.starts_with('0')) whole.remove_prefix(1);
  std::string text(whole.empty() ? "0" : whole);
  text.append(".").append(fraction.empty() ? "0" : fraction).append(cell);
  const size_t size = text.size();
  const json::ParsedNumber parsed = json::parse_any_number(text.append(json::kPadding, 0).data());
  if (!parsed.is_valid || parsed.end != &text[size]) return Limits::quiet_NaN();
  return std::isinf(parsed.value) ? Limits::infinity() : sign * parsed.value;
}

// The text is padded as JSON's is.
void read_numbers(const char* cell, std::span<double> numbers) {
  for (double& number : numbers) {
    json::ParsedNumber parsed{};
    if (json::is_digit(cell[*cell == '-' ? 1 : 0])) parsed = json::parse_number(cell);
    const char* end = cell_end(parsed.is_valid ? parsed.end : cell);
    const bool is_plain = parsed.is_valid && parsed.end == end && std::isfinite(parsed.value);
    number = is_plain ? parsed.value : to_number({cell, end});
    cell = end + 1;
  }
}

}  // namespace

void Rows::add_words(std::string_view words) {
  std::string_view last;
  each_word(words, [&](std::string_view word, int64_t /*line*/) {
    if (!last.empty()) {
      extend(text, last);
      text.push_back(' ');
    }
    last = word;
  });
  add_word(last);
}

Sheet to_sheet(std::vector<Rows> parts) {
  size_t rows = 0, bytes = 0;
  for (const Rows& part : parts) {
    rows += part.rows.size();
    bytes += part.text.size();
  }
  Sheet sheet;
  sheet.rows.reserve(rows);
  sheet.text.reserve(bytes + 2 * json::kPadding);
  sheet.text.resize(json::kPadding, '\0');
  std::vector<size_t> first_bytes, first_cells{0};
  for (Rows& part : parts) {
    first_bytes.push_back(sheet.text.size());
    first_cells.push_back(first_cells.back());
    for (Row row : part.rows) {
      row.offset += std::ssize(sheet.text);
      first_cells.back() += row.width;
      sheet.rows.push_back(row);
    }
    extend(sheet.text, part.text);
    part = {};
  }
  sheet.text.resize(sheet.text.size() + json::kPadding, '\0');

  constexpr size_t kCellsPerThread = 20'000;
  sheet.numbers.resize(first_cells.back());
  const size_t workers = workers_for(sheet.numbers.size(), kCellsPerThread);
  parallel_for(parts.size(), workers, [&](size_t part, size_t) {
    double* numbers = sheet.numbers.data();
    read_numbers(sheet.text.data() + first_bytes[part],
                 {numbers + first_cells[part], numbers + first_cells[part + 1]});
  });
  return sheet;
}

Buffer<int32_t> encode_labels(std::span<const Row> rows, const char* text,
                              std::span<const CellRange> ranges, IdDictionary& labels) {
  Buffer<int32_t> codes(rows.size());
  std::string label;
  for (size_t row = 0; row < rows.size(); ++row) {
    const auto [begin, end] = ranges[row];
    const char* cell = text + rows[row].offset;
    label.clear();
    for (int64_t at = 0; begin < end && at < std::min(end, rows[row].width); ++at) {
      const char* last = cell_end(cell);
      if (at > begin) label += ' ';
      if (at >= begin) label.append(cell, last);
      cell = last + 1;
    }
    codes[row] = labels.code({Id::Form::text, 0, label});
  }
  return codes;
}

}  // namespace boxscore::folders

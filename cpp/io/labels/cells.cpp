#include "io/labels/cells.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <string_view>

#include "io/json/numbers.hpp"

namespace boxscore::labels {
namespace {

constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();
constexpr double kNotFinite = std::numeric_limits<double>::infinity();

// Removes the digits that `text` begins with, and returns them.
std::string_view take_digits(std::string_view& text) {
  const auto end = std::ranges::find_if(text, [](char c) { return !json::is_digit(c); });
  const std::string_view digits(text.begin(), end);
  text.remove_prefix(digits.size());
  return digits;
}

bool equals_in_any_case(std::string_view text, std::string_view lower_case) {
  return std::equal(text.begin(), text.end(), lower_case.begin(), lower_case.end(),
                    [](char letter, char lower) { return (letter | 0x20) == lower; });
}

// Parses any cell. Numbers such as +1, .5, 5. and 007 are first respelled as JSON requires.
double parse_any_cell(std::string_view cell) {
  const double sign = cell.starts_with('-') ? -1 : 1;
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  for (const std::string_view word : {"nan", "inf", "infinity"}) {
    if (equals_in_any_case(cell, word)) return kNotFinite;
  }

  std::string_view whole = take_digits(cell), fraction;
  if (cell.starts_with('.')) {
    cell.remove_prefix(1);
    fraction = take_digits(cell);
  }
  const std::string_view exponent = cell;
  if (whole.empty() && fraction.empty()) return kNoNumber;
  if (!exponent.empty() && exponent[0] != 'e' && exponent[0] != 'E') return kNoNumber;
  while (whole.starts_with('0')) whole.remove_prefix(1);

  std::string text(whole.empty() ? "0" : whole);
  text.append(".").append(fraction.empty() ? "0" : fraction).append(exponent);
  const size_t size = text.size();
  text.append(json::kPadding, '\0');
  const json::ParsedNumber parsed = json::parse_any_number(text.data());
  if (!parsed.is_valid || parsed.end != &text[size]) return kNoNumber;
  return std::isinf(parsed.value) ? kNotFinite : sign * parsed.value;
}

// Rules out most names at a glance. A number ends in a digit, a point, "nan", "inf" or "infinity".
bool may_be_number(std::string_view cell) {
  if (cell.empty()) return false;
  // Digits, signs and the point all come before the letters, which rules out "class 4".
  if (cell.back() == '.' || json::is_digit(cell.back())) return cell.front() <= '9';
  const int letter = cell.back() | 0x20;
  return letter == 'n' || letter == 'f' || letter == 'y';
}

// Nearly every number is also valid JSON, and is parsed where it stands.
double parse_cell(std::string_view cell) {
  if (json::is_digit(cell.starts_with('-') && cell.size() > 1 ? cell[1] : cell[0])) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a line feed ends the cell.
    const json::ParsedNumber parsed = json::parse_number(cell.data());
    const bool is_whole_cell = parsed.is_valid && parsed.end == cell.data() + cell.size();
    if (is_whole_cell && std::isfinite(parsed.value)) return parsed.value;
  }
  return parse_any_cell(cell);
}

}  // namespace

void parse_cells(const char* first_cell, std::span<double> numbers) {
  const char* cell = first_cell;
  for (double& number : numbers) {
    const char* end = cell_end(cell);
    number = may_be_number({cell, end}) ? parse_cell({cell, end}) : kNoNumber;
    cell = end + 1;
  }
}

}  // namespace boxscore::labels

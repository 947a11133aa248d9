#include "io/json/numbers.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <string>
#include <string_view>

namespace boxscore::json {
namespace {

std::string_view take_digits(const char*& text) {
  const char* start = text;
  while (is_digit(*text)) ++text;
  return {start, static_cast<size_t>(text - start)};
}

// The digits of `whole` and `fraction`, as one integer, times 10^exponent.
double to_double(std::string_view whole, std::string_view fraction, int64_t exponent) {
  if (whole.size() + fraction.size() <= 19 && exponent <= 0 &&
      -exponent <= simd::Reciprocals::kMaxPower) {
    uint64_t digits = 0;
    for (const std::string_view part : {whole, fraction}) {
      for (const char digit : part) digits = digits * 10 + (digit - '0');
    }
    double value = 0;
    if (digits == 0 || simd::scale_down(digits, static_cast<int>(-exponent), value)) return value;
  }
  // Without a decimal point, strtod reads the same in every locale.
  std::string text(whole);
  text.append(fraction).append(1, 'e').append(std::to_string(exponent));
  return std::strtod(text.c_str(), nullptr);
}

}  // namespace

ParsedNumber parse_any_number(const char* text) {
  using Limits = std::numeric_limits<double>;
  if (std::memcmp(text, "NaN", 3) == 0) return {text + 3, Limits::quiet_NaN(), true};
  const double sign = *text == '-' ? -1 : 1;
  if (*text == '-') ++text;
  if (std::memcmp(text, "Infinity", 8) == 0) return {text + 8, sign * Limits::infinity(), true};

  const std::string_view whole = take_digits(text);
  if (whole.empty() || (whole.size() > 1 && whole[0] == '0')) return {text, 0, false};
  std::string_view fraction;
  if (*text == '.') {
    fraction = take_digits(++text);
    if (fraction.empty()) return {text, 0, false};
  }
  int64_t exponent = 0;
  if (*text == 'e' || *text == 'E') {
    ++text;
    const bool is_negative = *text == '-';
    if (*text == '-' || *text == '+') ++text;
    const std::string_view digits = take_digits(text);
    if (digits.empty()) return {text, 0, false};
    // Larger than any number of digits could make up for, and small enough not to overflow.
    constexpr int64_t kMaxExponent = int64_t{1} << 50;
    for (const char digit : digits)
      exponent = std::min(exponent * 10 + (digit - '0'), kMaxExponent);
    if (is_negative) exponent = -exponent;
  }
  return {text, sign * to_double(whole, fraction, exponent - std::ssize(fraction)), true};
}

}  // namespace boxscore::json

// A cursor over JSON text: the Value of columns/fields.hpp. It accepts what Python's json module
// accepts, and checks the grammar of what it skips too.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "io/columns/fields.hpp"
#include "io/json/characters.hpp"
#include "io/json/numbers.hpp"
#include "simd/dispatch.hpp"
#include "simd/text_kernels.hpp"

namespace boxscore::json {

// Lists and objects may nest this deep inside a field.
constexpr int kMaxDepth = 256;

// The text at the scanner's position is not what had to come.
struct Unexpected : std::exception {
  explicit Unexpected(const char* what_had_to_come) : expected(what_had_to_come) {}

  const char* expected;
};

class Scanner {
 public:
  // The text must be padded as characters.hpp says.
  explicit Scanner(const char* text) : at_(text) {}

  const char* position() const { return at_; }
  void advance(size_t count) { at_ += count; }
  void skip_space() { at_ = json::skip_space(at_); }

  // Passes `mark` and the space around it, if it comes next.
  bool take(char mark) {
    if (*at_ != mark) {
      skip_space();
      if (*at_ != mark) return false;
    }
    at_ = json::skip_space(at_ + 1);
    return true;
  }

  // After an item or member: passes a comma and returns true, or `closer` and returns false.
  bool more_before(char closer) {
    if (*at_ != closer && take(',')) return true;
    if (*at_ != closer) throw Unexpected{closer == ']' ? "',' or ']'" : "',' or '}'"};
    ++at_;
    return false;
  }

  // At an opening bracket: passes it and returns true, or an empty pair and returns false.
  bool enter(char closer) {
    at_ = json::skip_space(at_ + 1);
    if (*at_ != closer) return true;
    ++at_;
    return false;
  }

  // Reads a key and the colon after it.
  std::string_view key();

  ValueType type() const { return kTypes[static_cast<unsigned char>(*at_)]; }

  [[gnu::always_inline]] double number() {
    const ParsedNumber parsed = parse_number(at_);
    at_ = parsed.end;
    if (!parsed.is_valid) [[unlikely]] {
      throw Unexpected{"a well-formed number"};
    }
    return parsed.value;
  }

  void append_numbers(Buffer<double>& numbers) {
    const size_t size = numbers.size();
    numbers.resize(size + simd::TextKernels::kMostDecimals);
    const simd::DecimalRun run = kernels_.read_decimals(at_, &numbers[size]);
    numbers.resize(size + run.count);
    at_ = run.end;
    if (run.count == 0) numbers.push_back(number());
  }

  [[gnu::always_inline]] int32_t number_code(IdDictionary& ids) {
    const int count = std::countr_one(simd::bits(sixteen(at_) - '0' <= 9));
    const char* end = at_ + count;
    if (!is_whole_part(at_, count) || count > 8 || *end == '.' || (*end | 0x20) == 'e') {
      return unusual_code(ids);
    }
    at_ = end;
    return ids.code(simd::few_digits({end, static_cast<size_t>(count), 0, 0}));
  }

  bool boolean();
  // The result lives until the next text or key is read.
  std::string_view text();
  void skip() { skip(0); }

  template <class Visit>
  void each_item(const Visit& visit) {
    for (bool more = enter(']'); more; more = more_before(']')) visit(*this);
  }

  template <class Visit>
  void each_member(const Visit& visit) {
    for (bool more = enter('}'); more; more = more_before('}')) visit(key(), *this);
  }

 private:
  static const std::array<ValueType, 256> kTypes;

  int32_t unusual_code(IdDictionary& ids);
  void skip(int depth);
  void literal(std::string_view word);
  void unescape();
  uint32_t code_unit();

  const simd::TextKernels& kernels_ = simd::kernels<simd::TextKernels>();
  const char* at_;
  std::string unescaped_;
};

}  // namespace boxscore::json

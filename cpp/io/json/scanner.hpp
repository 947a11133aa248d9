// A cursor over JSON text: the Value of io/columns/fields.hpp. It accepts what Python's json
// module accepts, and checks the grammar even of the values that it skips.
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

// The text at the scanner's position is not what the grammar expects.
struct Unexpected : std::exception {
  explicit Unexpected(const char* expectation) : expected(expectation) {}

  const char* expected;
};

class Scanner {
 public:
  // The text must be padded as characters.hpp says.
  explicit Scanner(const char* text) : at_(text) {}

  const char* position() const { return at_; }
  void advance(size_t count) { at_ += count; }
  void skip_space() { at_ = json::skip_space(at_); }

  // If `mark` comes next, consumes it with the space around it and returns true.
  bool take(char mark) {
    if (*at_ != mark) {
      skip_space();
      if (*at_ != mark) return false;
    }
    at_ = json::skip_space(at_ + 1);
    return true;
  }

  // After an item or member: consumes a comma and returns true, or `closing` and returns false.
  bool more_before(char closing) {
    if (*at_ != closing && take(',')) return true;
    if (*at_ != closing) throw Unexpected{closing == ']' ? "',' or ']'" : "',' or '}'"};
    ++at_;
    return false;
  }

  // At an opening bracket: consumes it and returns true, or an empty pair and returns false.
  bool enter(char closing) {
    at_ = json::skip_space(at_ + 1);
    if (*at_ != closing) return true;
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
    numbers.resize(size + simd::TextKernels::kMaxDecimals);
    const simd::DecimalRun run = kernels_.read_decimals(at_, &numbers[size]);
    numbers.resize(size + run.count);
    at_ = run.end;
    if (run.count == 0) numbers.push_back(number());
  }

  // Most ids are integers of up to eight digits, which are converted without a loop.
  [[gnu::always_inline]] int32_t number_code(IdDictionary& ids) {
    const int count = std::countr_one(simd::bits(load_16(at_) - '0' <= 9));
    const char* end = at_ + count;
    if (!is_whole_part(at_, count) || count > 8 || *end == '.' || (*end | 0x20) == 'e') {
      return parse_any_id(ids);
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

  int32_t parse_any_id(IdDictionary& ids);
  void skip(int depth);
  void literal(std::string_view word);
  void unescape();
  uint32_t code_unit();

  const simd::TextKernels& kernels_ = simd::kernels<simd::TextKernels>();
  const char* at_;
  std::string unescaped_;
};

}  // namespace boxscore::json

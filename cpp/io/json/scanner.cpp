#include "io/json/scanner.hpp"

#include <algorithm>
#include <charconv>

namespace boxscore::json {
namespace {

// The type of a value, by its first character.
constexpr std::array<ValueType, 256> make_types() noexcept {
  std::array<ValueType, 256> types{};
  types.fill(ValueType::other);
  for (const char first : std::string_view("-0123456789NI")) types[first] = ValueType::number;
  types['t'] = types['f'] = ValueType::boolean;
  types['n'] = ValueType::null;
  types['"'] = ValueType::text;
  types['['] = ValueType::list;
  types['{'] = ValueType::object;
  return types;
}

void append_utf8(std::string& text, uint32_t code) {
  const int continuation_bytes =
      (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  constexpr uint32_t kLead[] = {0x00, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(kLead[continuation_bytes] | code >> (6 * continuation_bytes));
  for (int i = continuation_bytes - 1; i >= 0; --i)
    text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

}  // namespace

constinit const std::array<ValueType, 256> Scanner::kTypes = make_types();

std::string_view Scanner::key() {
  if (*at_ != '"') throw Unexpected{"a key in double quotes"};
  const std::string_view name = text();
  if (!take(':')) throw Unexpected{"':'"};
  return name;
}

int32_t Scanner::parse_any_id(IdDictionary& ids) {
  const char* start = at_;
  const double value = number();
  const std::string_view digits(start, at_ - start);
  if (std::abs(value) < 0x1p53 || !std::all_of(start + (*start == '-' ? 1 : 0), at_, is_digit)) {
    return float_code(value, ids);
  }
  int64_t integer = 0;
  if (std::from_chars(start, at_, integer).ec == std::errc{}) return ids.code(integer);
  return ids.code({Id::Form::long_integer, 0, digits});
}

bool Scanner::boolean() {
  const bool value = *at_ == 't';
  literal(value ? "true" : "false");
  return value;
}

void Scanner::literal(std::string_view word) {
  if (std::string_view(at_, word.size()) != word) throw Unexpected{"a value"};
  at_ += word.size();
}

std::string_view Scanner::text() {
  unescaped_.clear();
  for (++at_;;) {
    const char* start = at_;
    at_ = find_first(at_, [](auto c) { return (c == '"') | (c == '\\') | (c < ' '); });
    const std::string_view plain(start, at_ - start);
    if (*at_ == '"') {
      ++at_;
      return unescaped_.empty() ? plain : unescaped_ += plain;
    }
    if (*at_ != '\\') throw Unexpected{"a closing quote"};
    unescaped_ += plain;
    unescape();
  }
}

void Scanner::unescape() {
  constexpr std::string_view kEscapes = "\\\"/bfnrt", kMeanings = "\\\"/\b\f\n\r\t";
  for (size_t i = 0; i < kEscapes.size(); ++i) {
    if (at_[1] != kEscapes[i]) continue;
    unescaped_ += kMeanings[i];
    at_ += 2;
    return;
  }
  uint32_t code = code_unit();
  // A high and a low surrogate together make one character.
  if ((code & 0xFC00) == 0xD800 && at_[0] == '\\' && at_[1] == 'u') {
    const uint32_t low = code_unit();
    if ((low & 0xFC00) == 0xDC00) {
      code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
    } else {
      at_ -= 6;  // A lone surrogate stays one, as in Python.
    }
  }
  append_utf8(unescaped_, code);
}

uint32_t Scanner::code_unit() {
  uint32_t code = 0;
  if (at_[1] != 'u' || std::from_chars(at_ + 2, at_ + 6, code, 16).ptr != at_ + 6) {
    throw Unexpected{"a valid escape (write a backslash as \\\\)"};
  }
  at_ += 6;
  return code;
}

void Scanner::skip(int depth) {
  if (depth > kMaxDepth) throw Unexpected{"no more than 256 levels of nesting"};
  switch (type()) {
    case ValueType::null:
      return literal("null");
    case ValueType::boolean:
      boolean();
      return;
    case ValueType::number:
      number();
      return;
    case ValueType::text:
      text();
      return;
    case ValueType::list:
      return each_item([&](Scanner&) {
        // Polygons are most of a ground-truth file, and a box evaluation needs none of them.
        const char* start = at_;
        if (type() == ValueType::number) at_ = kernels_.skip_decimals(at_);
        if (at_ == start) skip(depth + 1);
      });
    case ValueType::object:
      return each_member([&](std::string_view, Scanner&) { skip(depth + 1); });
    case ValueType::other:
      throw Unexpected{"a value"};
  }
}

}  // namespace boxscore::json

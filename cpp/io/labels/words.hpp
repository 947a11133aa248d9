// Splitting UTF-8 text into lines and words, exactly where Python's `splitlines` and `split` do.
#pragma once

#include <cstdint>
#include <string_view>

namespace boxscore::labels {

struct Separator {
  size_t size;  // In bytes, or 0 if there is no separator.
  bool ends_line;
};

// The space or line end that `text` begins with.
inline Separator separator_at(std::string_view text) {
  constexpr Separator kNone{0, false};
  const auto first = static_cast<unsigned char>(text[0]);
  if (first > ' ' && first < 0xC2) return kNone;

  if (first == ' ' || first == '\t' || first == 0x1F) return {1, false};
  if (text.starts_with("\r\n")) return {2, true};
  if (first >= '\n' && first <= '\r') return {1, true};
  if (first >= 0x1C && first <= 0x1E) return {1, true};

  if (text.starts_with("\xC2\x85")) return {2, true};   // Next line.
  if (text.starts_with("\xC2\xA0")) return {2, false};  // No-break space.

  // All other separators take three bytes.
  if (text.size() < 3 || (first & 0xF0) != 0xE0) return kNone;
  if ((text[1] & 0xC0) != 0x80 || (text[2] & 0xC0) != 0x80) return kNone;
  const int code = (first & 0x0F) << 12 | (text[1] & 0x3F) << 6 | (text[2] & 0x3F);
  if (code == 0x2028 || code == 0x2029) return {3, true};
  const bool is_space = code == 0x1680 || (code >= 0x2000 && code <= 0x200A) || code == 0x202F ||
                        code == 0x205F || code == 0x3000;
  return is_space ? Separator{3, false} : kNone;
}

// Calls `visit(word, line)` for each word. Lines count from 1.
template <class Visit>
void each_word(std::string_view text, const Visit& visit) {
  int64_t line = 1;
  while (!text.empty()) {
    size_t size = 0;
    Separator separator{};
    for (; size < text.size(); ++size) {
      separator = separator_at(text.substr(size));
      if (separator.size > 0) break;
    }
    if (size > 0) visit(text.substr(0, size), line);
    if (separator.ends_line) ++line;
    text.remove_prefix(size + separator.size);
  }
}

}  // namespace boxscore::labels

// The words and lines of UTF-8 text, parted where Python's `split` and `splitlines` part them.
#pragma once

#include <cstdint>
#include <string_view>

namespace boxscore::folders {

struct Gap {
  size_t size;  // In bytes.
  bool ends_line;
};

// The space or line end that `text` begins with. Its size is 0 if there is none.
inline Gap gap_at(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first > ' ' && first < 0xC2) return {0, false};
  if (first == ' ' || first == '\t' || first == 0x1F) return {1, false};
  if (text.starts_with("\r\n")) return {2, true};
  if (first < ' ') return {(first >= '\n' && first <= '\r') || first >= 0x1C ? 1U : 0U, true};

  if (text.starts_with("\xC2\x85")) return {2, true};
  if (text.starts_with("\xC2\xA0")) return {2, false};
  if (text.size() < 3 || (first & 0xF0) != 0xE0) return {0, false};
  if ((text[1] & 0xC0) != 0x80 || (text[2] & 0xC0) != 0x80) return {0, false};
  const int code = (first & 0x0F) << 12 | (text[1] & 0x3F) << 6 | (text[2] & 0x3F);
  if (code == 0x2028 || code == 0x2029) return {3, true};
  const bool is_space = code == 0x1680 || (code >= 0x2000 && code <= 0x200A) || code == 0x202F ||
                        code == 0x205F || code == 0x3000;
  return {is_space ? 3U : 0U, false};
}

// Calls `take(word, line)` for each word. Lines count from 1.
template <class Take>
void each_word(std::string_view text, const Take& take) {
  int64_t line = 1;
  while (!text.empty()) {
    size_t size = 0;
    Gap gap{};
    while (size < text.size() && (gap = gap_at(text.substr(size))).size == 0) ++size;
    if (size > 0) take(text.substr(0, size), line);
    line += gap.ends_line ? 1 : 0;
    text.remove_prefix(size + gap.size);
  }
}

}  // namespace boxscore::folders

#include "io/labels/table.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "base/parallel.hpp"

namespace boxscore::labels {
namespace {

class Splitter {
 public:
  Splitter(std::string_view content, char delimiter, int64_t line)
      : rest_(content), delimiter_(delimiter), line_(line) {}

  bool is_done() const { return rest_.empty(); }

  // Appends the next row to `lines`, unless its cells are all empty.
  void take_row(Lines& lines) {
    Row row{0, line_, 0, std::ssize(lines.text)};
    do {
      take_cell(lines.text);
      ++row.width;
    } while (skip(delimiter_));
    skip_line_end();

    const bool has_only_line_feeds = std::ssize(lines.text) - row.offset == row.width;
    if (has_only_line_feeds) {
      lines.text.resize(row.offset);
    } else {
      lines.rows.push_back(row);
    }
  }

 private:
  void take_cell(Buffer<char>& text) {
    const size_t begin = text.size();
    skip_spaces();
    if (skip('"')) take_quoted(text);
    const auto cell_end = std::ranges::find_if(rest_, [&](char c) { return ends_cell(c); });
    const auto size = static_cast<size_t>(cell_end - rest_.begin());
    extend(text, rest_.substr(0, size));
    rest_.remove_prefix(size);
    while (text.size() > begin && is_space(text.back())) text.pop_back();
    text.push_back('\n');
  }

  // Takes the text up to the closing quote.
  void take_quoted(Buffer<char>& text) {
    const int64_t opening_line = line_;
    skip_spaces();
    while (!rest_.empty()) {
      if (skip_line_end()) {
        text.push_back(' ');
      } else if (!skip('"')) {
        text.push_back(rest_.front());
        rest_.remove_prefix(1);
      } else if (skip('"')) {
        text.push_back('"');
      } else {
        return;
      }
    }
    throw InputError(describe("line ", opening_line, ": a quote is opened and never closed"));
  }

  bool skip(char expected) {
    const bool is_next = rest_.starts_with(expected);
    if (is_next) rest_.remove_prefix(1);
    return is_next;
  }

  bool skip_line_end() {
    const bool has_return = skip('\r');
    const bool has_ended = skip('\n') || has_return;
    if (has_ended) ++line_;
    return has_ended;
  }

  void skip_spaces() {
    while (!rest_.empty() && is_space(rest_.front())) rest_.remove_prefix(1);
  }

  bool is_space(char c) const { return (c == ' ' || c == '\t') && c != delimiter_; }
  bool ends_cell(char c) const { return c == delimiter_ || c == '\n' || c == '\r'; }

  std::string_view rest_;
  char delimiter_;
  int64_t line_;
};

}  // namespace

ParsedLines split_table(std::string_view content, char delimiter, int64_t first_line) {
  constexpr size_t kBytesPerPart = 1 << 20;  // Threads parse the numbers part by part.
  Splitter splitter(content, delimiter, first_line);
  std::vector<Lines> parts;
  while (!splitter.is_done()) {
    Lines& part = parts.emplace_back();
    part.text.reserve(std::min(2 * kBytesPerPart, content.size() + 1));
    while (!splitter.is_done() && part.text.size() < kBytesPerPart) splitter.take_row(part);
    check_interrupt();
  }
  return parse_lines(std::move(parts));
}

}  // namespace boxscore::labels

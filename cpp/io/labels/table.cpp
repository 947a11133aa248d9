#include "io/labels/table.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "base/pages.hpp"
#include "base/parallel.hpp"
#include "io/json/characters.hpp"
#include "io/labels/cells.hpp"

namespace boxscore::labels {
namespace {

// Copies the cells of whole lines, each followed by a line feed. That takes at most one byte more
// than the lines, and only if the last one has no line end.
class Splitter {
 public:
  Splitter(std::string_view lines, char delimiter, char* out)
      : in_(lines.data()), end_(in_ + lines.size()), out_(out), delimiter_(delimiter) {}

  bool is_done() const { return in_ == end_; }
  int64_t line() const { return line_; }
  char* out() const { return out_; }
  std::optional<int64_t> unclosed_quote_line() const { return unclosed_quote_line_; }

  // Copies the next row and returns its width, or skips it and returns 0 if its cells are empty.
  int64_t take_row() {
    char* const begin = out_;
    int64_t width = 0;
    do {
      take_cell();
      ++width;
    } while (skip(delimiter_));
    skip_line_end();
    if (out_ - begin > width) return width;
    out_ = begin;
    return 0;
  }

 private:
  void take_cell() {
    const char* const begin = out_;
    skip_spaces();
    if (skip('"')) take_quoted();
    take_unquoted();
    while (out_ != begin && is_space(out_[-1])) --out_;
    *out_++ = '\n';
  }

  // Copies the text up to the next delimiter or line end.
  void take_unquoted() {
    const auto ends_cell = [delimiter = static_cast<uint8_t>(delimiter_)](auto c) {
      return (c == delimiter) | (c == '\n') | (c == '\r');
    };
    // Whole blocks may be copied, since `out_` is never further into its buffer than `in_`.
    constexpr int kBlock = 32;
    while (end_ - in_ >= kBlock) {
      const int size = std::countr_zero(static_cast<uint32_t>(json::test_32(in_, ends_cell)));
      std::memcpy(out_, in_, kBlock);
      in_ += size;
      out_ += size;
      if (size < kBlock) return;
    }
    while (in_ != end_ && !ends_cell(static_cast<uint8_t>(*in_))) *out_++ = *in_++;
  }

  // Copies the text up to the closing quote.
  void take_quoted() {
    const int64_t opening_line = line_;
    skip_spaces();
    while (in_ != end_) {
      if (skip_line_end()) {
        *out_++ = ' ';
      } else if (!skip('"')) {
        *out_++ = *in_++;
      } else if (skip('"')) {
        *out_++ = '"';
      } else {
        return;
      }
    }
    unclosed_quote_line_ = opening_line;
  }

  bool skip(char expected) {
    const bool is_next = in_ != end_ && *in_ == expected;
    if (is_next) ++in_;
    return is_next;
  }

  bool skip_line_end() {
    const bool has_return = skip('\r');
    const bool has_ended = skip('\n') || has_return;
    if (has_ended) ++line_;
    return has_ended;
  }

  void skip_spaces() {
    while (in_ != end_ && is_space(*in_)) ++in_;
  }

  bool is_space(char c) const { return (c == ' ' || c == '\t') && c != delimiter_; }

  const char* in_;
  const char* end_;
  char* out_;
  char delimiter_;
  int64_t line_ = 0;
  std::optional<int64_t> unclosed_quote_line_;
};

// A stretch of whole lines, which one thread handles. Its lines count from 0.
struct Part {
  size_t begin = 0, end = 0;  // Its bytes in the file. Its cells go as far into the text.
  Buffer<Row> rows{};
  int64_t line_count = 0, cell_count = 0;
  std::optional<int64_t> unclosed_quote_line{};
  int64_t first_row = 0, first_cell = 0, first_line = 0;
};

std::vector<Part> cut_after_line_feeds(std::string_view content) {
  constexpr size_t kBytesPerPart = 1 << 18;
  std::vector<Part> parts;
  for (size_t begin = 0; begin < content.size(); begin = parts.back().end) {
    const size_t line_feed = content.find('\n', begin + kBytesPerPart);
    parts.push_back({begin, std::min(line_feed, content.size() - 1) + 1});
  }
  return parts;
}

// Copies a part's cells into `text`, and fills what is left of its place there with zeros.
void split_part(Part& part, std::string_view content, char delimiter, char* text) {
  constexpr size_t kRowsBetweenChecks = 1 << 16;
  const std::string_view lines = content.substr(part.begin, part.end - part.begin);
  char* const begin = text + json::kPadding + part.begin;
  prefault(begin, lines.size());
  Splitter splitter(lines, delimiter, begin);
  Buffer<Row> rows;
  int64_t cell_count = 0;
  while (!splitter.is_done()) {
    Row row{0, splitter.line(), 0, splitter.out() - text};
    row.width = splitter.take_row();
    if (row.width == 0) continue;
    rows.push_back(row);
    cell_count += row.width;
    if (rows.size() % kRowsBetweenChecks == 0) check_interrupt();
  }
  std::fill(splitter.out(), std::max(splitter.out(), begin + lines.size()), '\0');
  part.rows = std::move(rows);
  part.cell_count = cell_count;
  part.line_count = splitter.line();
  part.unclosed_quote_line = splitter.unclosed_quote_line();
}

std::vector<Part> split_in_parts(std::string_view content, char delimiter, char* text) {
  std::vector<Part> parts = cut_after_line_feeds(content);
  parallel_for(parts.size(), workers_for(parts.size(), 1),
               [&](size_t index, size_t) { split_part(parts[index], content, delimiter, text); });
  // A part that ends within quotes was cut inside a cell, so the later ones cannot be trusted.
  const auto cut_in_cell = std::ranges::find_if(
      parts, [](const Part& part) { return part.unclosed_quote_line.has_value(); });
  if (cut_in_cell != parts.end()) {
    parts.erase(cut_in_cell + 1, parts.end());
    parts.back().end = content.size();
    text[json::kPadding + content.size()] = '\0';
    split_part(parts.back(), content, delimiter, text);
  }
  return parts;
}

// Moves a part's rows into their place in `table`, and parses its numbers.
void finish_part(Part& part, ParsedLines& table) {
  const auto rows = std::span(table.rows).subspan(part.first_row, part.rows.size());
  const auto numbers = std::span(table.numbers).subspan(part.first_cell, part.cell_count);
  prefault(rows.data(), rows.size_bytes());
  prefault(numbers.data(), numbers.size_bytes());
  std::ranges::transform(std::exchange(part.rows, {}), rows.begin(), [&](Row row) {
    row.line += part.first_line;
    return row;
  });
  parse_cells(table.text.data() + json::kPadding + part.begin, numbers);
}

}  // namespace

ParsedLines split_table(std::string_view content, char delimiter, int64_t first_line) {
  constexpr size_t kTail = 1 + json::kPadding;
  ParsedLines table;
  table.text.resize(json::kPadding + content.size() + kTail);
  std::fill_n(table.text.begin(), json::kPadding, '\0');
  std::fill_n(table.text.end() - kTail, kTail, '\0');

  std::vector<Part> parts = split_in_parts(content, delimiter, table.text.data());
  int64_t row_count = 0, cell_count = 0, line = first_line;
  for (Part& part : parts) {
    if (part.unclosed_quote_line) {
      throw_input_error("line ", line + *part.unclosed_quote_line,
                        ": a quote is opened and never closed");
    }
    part.first_row = std::exchange(row_count, row_count + std::ssize(part.rows));
    part.first_cell = std::exchange(cell_count, cell_count + part.cell_count);
    part.first_line = std::exchange(line, line + part.line_count);
  }
  table.rows.resize(row_count);
  table.numbers.resize(cell_count);
  parallel_for(parts.size(), workers_for(parts.size(), 1),
               [&](size_t index, size_t) { finish_part(parts[index], table); });
  return table;
}

}  // namespace boxscore::labels

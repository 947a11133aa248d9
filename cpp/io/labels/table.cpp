#include "io/labels/table.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "io/json/characters.hpp"
#include "io/labels/cells.hpp"

namespace boxscore::labels {
namespace {

// Copies the cells of whole lines, each followed by a line feed. That takes at most one byte more
// than the lines, and only if the last one has no line end.
class Splitter {
 public:
  Splitter(std::string_view lines, char delimiter, int64_t line, char* out)
      : in_(lines.data()),
        end_(in_ + lines.size()),
        out_(out),
        delimiter_(delimiter),
        line_(line) {}

  bool is_done() const { return in_ == end_; }
  int64_t line() const { return line_; }
  char* out() const { return out_; }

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
    // Through the members, each byte that is written would force them all to be loaded again.
    const char *in = in_, *const end = end_;
    char* out = out_;
    const char delimiter = delimiter_;
    while (in != end && *in != delimiter && *in != '\n' && *in != '\r') *out++ = *in++;
    in_ = in;
    out_ = out;
    while (out_ != begin && is_space(out_[-1])) --out_;
    *out_++ = '\n';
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
    throw InputError(describe("line ", opening_line, ": a quote is opened and never closed"));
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
  int64_t line_;
};

// A stretch of whole lines, which one thread handles.
struct Part {
  std::string_view lines;
  size_t offset = 0;  // Where its cells go in the text: as far in as its lines are in the file.
  Buffer<Row> rows{};
  int64_t line_count = 0, cell_count = 0;
  int64_t first_row = 0, first_cell = 0, lines_before = 0;
};

// Cuts after line feeds. From the first quote on, one may be inside a cell, so the rest is one
// part.
std::vector<Part> cut_into_parts(std::string_view content) {
  constexpr size_t kBytesPerPart = 1 << 18;
  const size_t first_quote = content.find('"');
  std::vector<Part> parts;
  for (size_t begin = 0; begin < content.size();) {
    const size_t line_feed = content.find('\n', begin + kBytesPerPart);
    const size_t end = line_feed < first_quote ? line_feed + 1 : content.size();
    parts.push_back({content.substr(begin, end - begin), json::kPadding + begin});
    begin = end;
  }
  return parts;
}

// Copies a part's cells into `text`, and fills what is left of its place there with zeros.
void split_part(Part& part, char delimiter, int64_t first_line, char* text) {
  constexpr size_t kRowsBetweenChecks = 1 << 16;
  char* const begin = text + part.offset;
  Splitter splitter(part.lines, delimiter, first_line, begin);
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
  std::fill(splitter.out(), std::max(splitter.out(), begin + part.lines.size()), '\0');
  part.rows = std::move(rows);
  part.cell_count = cell_count;
  part.line_count = splitter.line() - first_line;
}

}  // namespace

ParsedLines split_table(std::string_view content, char delimiter, int64_t first_line) {
  constexpr size_t kTail = 1 + json::kPadding;
  ParsedLines table;
  table.text.resize(json::kPadding + content.size() + kTail);
  std::fill_n(table.text.begin(), json::kPadding, '\0');
  std::fill_n(table.text.end() - kTail, kTail, '\0');

  std::vector<Part> parts = cut_into_parts(content);
  if (parts.empty()) return table;
  const size_t workers = workers_for(parts.size(), 1);
  parallel_for(parts.size() - 1, workers, [&](size_t index, size_t) {
    split_part(parts[index], delimiter, first_line, table.text.data());
  });
  // Only the last part can be faulty, and its error needs the true number of the line.
  int64_t last_first_line = first_line;
  for (const Part& part : parts) last_first_line += part.line_count;
  split_part(parts.back(), delimiter, last_first_line, table.text.data());

  int64_t row_count = 0, cell_count = 0, line_count = 0;
  for (Part& part : parts) {
    part.first_row = std::exchange(row_count, row_count + std::ssize(part.rows));
    part.first_cell = std::exchange(cell_count, cell_count + part.cell_count);
    part.lines_before = std::exchange(line_count, line_count + part.line_count);
  }
  parts.back().lines_before = 0;
  table.rows.resize(row_count);
  table.numbers.resize(cell_count);
  parallel_for(parts.size(), workers, [&](size_t index, size_t) {
    const Part& part = parts[index];
    std::ranges::transform(part.rows, table.rows.begin() + part.first_row, [&](Row row) {
      row.line += part.lines_before;
      return row;
    });
    parse_cells(table.text.data() + part.offset,
                std::span(table.numbers).subspan(part.first_cell, part.cell_count));
  });
  return table;
}

}  // namespace boxscore::labels

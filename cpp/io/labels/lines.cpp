#include "io/labels/lines.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/pages.hpp"
#include "base/parallel.hpp"
#include "io/files.hpp"
#include "io/json/characters.hpp"
#include "io/labels/cells.hpp"
#include "io/labels/words.hpp"

namespace boxscore::labels {
namespace {

constexpr size_t kRowsPerThread = 20'000;

// The text of a range of a row's cells, with line feeds between them.
std::string_view cells_in(const Row& row, const char* text, CellRange range) {
  const int64_t end = std::min(range.end, row.width);
  if (range.begin >= end) return {};
  const char* first = text + row.offset;
  int64_t index = 0;
  for (; index < range.begin; ++index) first = cell_end(first) + 1;
  const char* past_last = cell_end(first);
  while (++index < end) past_last = cell_end(past_last + 1);
  return {first, past_last};
}

// Writes the codes of the rows [begin, end), and returns the labels that they stand for.
IdDictionary encode_rows(std::span<const Row> rows, const char* text,
                         std::span<const CellRange> ranges, size_t begin, size_t end,
                         int32_t* codes) {
  IdDictionary labels;
  std::string label;
  std::string_view last_cells;
  for (size_t row = begin; row < end; ++row) {
    const CellRange range = ranges[ranges.size() == 1 ? 0 : row];
    const std::string_view cells = cells_in(rows[row], text, range);
    if (row > begin && cells == last_cells) {  // The rows of one image usually stand together.
      codes[row] = codes[row - 1];
      continue;
    }
    last_cells = cells;
    const bool is_one_cell = range.end - range.begin == 1;
    if (!is_one_cell) {
      label = cells;
      std::ranges::replace(label, '\n', ' ');
    }
    codes[row] = labels.code({Id::Form::text, 0, is_one_cell ? cells : label});
  }
  return labels;
}

}  // namespace

void Lines::add_file(size_t file, std::string_view content) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr size_t kRowsBetweenChecks = 4096;
  if (content.starts_with(kByteOrderMark)) content.remove_prefix(kByteOrderMark.size());
  int64_t last_line = 0;
  each_word(content, [&](std::string_view word, int64_t line) {
    if (line != last_line) {
      last_line = line;
      rows.push_back({static_cast<int64_t>(file), line, 0, std::ssize(text)});
      if (rows.size() % kRowsBetweenChecks == 0) check_interrupt();
    }
    extend(text, word);
    text.push_back('\n');
    ++rows.back().width;
  });
}

ParsedLines read_lines(std::span<const std::string> paths) {
  constexpr size_t kFilesPerThread = 4, kPartsPerThread = 16;
  // Each thread holds a whole file, and more threads than this only wait for the file system.
  constexpr size_t kMaxThreads = 16;
  const size_t workers = std::min(workers_for(paths.size(), kFilesPerThread), kMaxThreads);
  std::vector<Lines> parts(std::min(paths.size(), workers * kPartsPerThread));
  std::vector<Buffer<char>> buffers(workers);
  parallel_for(parts.size(), workers, [&](size_t task, size_t worker) {
    Lines part;  // Filled apart from `parts`, whose neighboring entries share cache lines.
    const size_t begin = paths.size() * task / parts.size();
    const size_t end = paths.size() * (task + 1) / parts.size();
    for (size_t file = begin; file < end; ++file) {
      try {
        part.add_file(file, read_file(paths[file], buffers[worker]));
      } catch (const std::system_error& error) {
        throw FileError(error, file);
      }
    }
    parts[task] = std::move(part);
  });
  return parse_lines(std::move(parts));
}

ParsedLines parse_lines(std::vector<Lines> parts) {
  size_t row_count = 0, byte_count = 0;
  for (const Lines& part : parts) {
    row_count += part.rows.size();
    byte_count += part.text.size();
  }
  ParsedLines lines;
  lines.rows.reserve(row_count);
  lines.text.reserve(byte_count + 2 * json::kPadding);
  lines.text.resize(json::kPadding, '\0');

  // Where each part begins, among the bytes and among the cells.
  std::vector<size_t> first_bytes, first_cells;
  size_t cell_count = 0;
  for (Lines& part : parts) {
    first_bytes.push_back(lines.text.size());
    first_cells.push_back(cell_count);
    for (Row row : part.rows) {
      row.offset += std::ssize(lines.text);
      cell_count += row.width;
      lines.rows.push_back(row);
    }
    extend(lines.text, part.text);
    part = {};  // Frees its memory.
  }
  first_cells.push_back(cell_count);
  lines.text.resize(lines.text.size() + json::kPadding, '\0');

  constexpr size_t kCellsPerThread = 20'000;
  lines.numbers.resize(cell_count);
  parallel_for(parts.size(), workers_for(cell_count, kCellsPerThread), [&](size_t part, size_t) {
    double* numbers = lines.numbers.data();
    parse_cells(lines.text.data() + first_bytes[part],
                {numbers + first_cells[part], numbers + first_cells[part + 1]});
  });
  return lines;
}

Buffer<int32_t> encode_labels(std::span<const Row> rows, const char* text,
                              std::span<const CellRange> ranges, IdDictionary& labels) {
  // Each thread numbers the labels of one stretch of rows.
  const size_t workers = workers_for(rows.size(), kRowsPerThread);
  const auto first_row = [&](size_t part) { return rows.size() * part / workers; };
  Buffer<int32_t> codes(rows.size());
  std::vector<IdDictionary> dictionaries(workers);
  parallel_for(workers, workers, [&](size_t part, size_t) {
    dictionaries[part] =
        encode_rows(rows, text, ranges, first_row(part), first_row(part + 1), codes.data());
  });

  labels = std::move(dictionaries[0]);
  for (size_t part = 1; part < workers; ++part) {
    Buffer<int32_t> merged_codes(dictionaries[part].size());
    for (size_t code = 0; code < merged_codes.size(); ++code) {
      merged_codes[code] = labels.code(dictionaries[part][code]);
    }
    for (size_t row = first_row(part); row < first_row(part + 1); ++row) {
      codes[row] = merged_codes[codes[row]];
    }
  }
  return codes;
}

Buffer<double> take_numbers(std::span<const Row> rows, const double* numbers,
                            const int64_t* first_cells, std::span<const int64_t> columns) {
  constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();
  Buffer<double> values(rows.size() * columns.size());
  const size_t workers = workers_for(rows.size(), kRowsPerThread);
  parallel_blocks(rows.size(), kRowsPerThread, workers, [&](size_t begin, size_t end, size_t) {
    double* out = values.data() + begin * columns.size();
    prefault(out, (end - begin) * columns.size() * sizeof(double));
    for (size_t row = begin; row < end; ++row) {
      for (const int64_t column : columns) {
        *out++ = column < rows[row].width ? numbers[first_cells[row] + column] : kAbsent;
      }
    }
  });
  return values;
}

}  // namespace boxscore::labels

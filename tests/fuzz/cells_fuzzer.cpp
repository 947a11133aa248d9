// Input: the text of a label file, which is also read as a table.
#include <cctype>
#include <cmath>
#include <map>
#include <string>

#include "base/errors.hpp"
#include "checks.hpp"
#include "io/labels/cells.hpp"
#include "io/labels/lines.hpp"
#include "io/labels/table.hpp"
#include "io/labels/words.hpp"

namespace boxscore::fuzz {
namespace {

// The C library reads the same numbers, and also hexadecimal ones and "nan(...)".
void check_number(const std::string& word, double number) {
  char* end = nullptr;
  const double expected = std::strtod(word.c_str(), &end);
  if (end != word.data() + word.size() || word.find_first_of("xX(") != std::string::npos) {
    return require(std::isnan(number));
  }
  require(number == (std::isfinite(expected) ? expected : INFINITY));
}

void check_text(std::string_view text) {
  labels::Lines lines;
  lines.add_file(0, text);
  const labels::ParsedLines parsed = labels::parse_lines({lines});

  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::map<int64_t, std::string> joined_by_line;
  size_t cell = 0;
  labels::each_word(text, [&](std::string_view word, int64_t line) {
    check_number(std::string(word), parsed.numbers.at(cell++));
    std::string& joined = joined_by_line[line];
    joined.append(joined.empty() ? "" : " ").append(word);
  });
  require(cell == parsed.numbers.size() && joined_by_line.size() == parsed.rows.size());

  const std::vector<labels::CellRange> whole_rows(parsed.rows.size(), {0, INT64_MAX});
  IdDictionary distinct;
  const Buffer<int32_t> codes =
      encode_labels(parsed.rows, parsed.text.data(), whole_rows, distinct);
  for (size_t row = 0; row < codes.size(); ++row) {
    require(distinct[codes[row]].text == joined_by_line.at(parsed.rows[row].line));
  }
}

// The rows of a table must account for every cell, in order, and each number must be its cell's.
void check_table(std::string_view text, char delimiter) {
  labels::ParsedLines table;
  try {
    table = labels::split_table(text, delimiter, 1);
  } catch (const InputError&) {
    return require(text.find('"') != text.npos);
  }
  size_t cell = 0;
  int64_t last_line = 0;
  for (const labels::Row& row : table.rows) {
    require(row.line > last_line);
    last_line = row.line;
    const char* begin = table.text.data() + row.offset;
    for (int64_t index = 0; index < row.width; ++index) {
      const std::string word(begin, labels::cell_end(begin));
      const double number = table.numbers.at(cell++);
      if (word.empty() || std::isspace(static_cast<unsigned char>(word[0]))) {
        require(std::isnan(number));  // The C library would skip the space.
      } else {
        check_number(word, number);
      }
      begin += word.size() + 1;
    }
  }
  require(cell == table.numbers.size());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  check_text(text);
  for (const char delimiter : {',', '\t'}) check_table(text, delimiter);
  return 0;
}

}  // namespace boxscore::fuzz

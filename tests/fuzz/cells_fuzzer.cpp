// Input: the text of a label file.
#include <cmath>
#include <map>
#include <string>

#include "checks.hpp"
#include "io/labels/lines.hpp"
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

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  check_text({reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace boxscore::fuzz

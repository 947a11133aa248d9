// Input: the text of a label file.
#include <cmath>
#include <string>

#include "checks.hpp"
#include "io/labels/rows.hpp"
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
  std::vector<std::string> words;
  std::string joined;
  folders::Rows rows;
  rows.add_row(0, 1);
  folders::each_word(text, [&](std::string_view word, int64_t /*line*/) {
    joined.append(words.empty() ? "" : " ").append(word);
    rows.add_word(words.emplace_back(word));
  });
  rows.add_row(0, 2);
  rows.add_words(text);

  const folders::Sheet sheet = folders::to_sheet({rows});
  require(sheet.numbers.size() == words.size() + 1);
  for (size_t cell = 0; cell < words.size(); ++cell) check_number(words[cell], sheet.numbers[cell]);

  const folders::CellRange whole_rows[] = {{0, INT64_MAX}, {0, 1}};
  IdDictionary labels;
  const int32_t expected = labels.code({Id::Form::text, 0, joined});
  for (const int32_t code : encode_labels(sheet.rows, sheet.text.data(), whole_rows, labels)) {
    require(code == expected);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  check_text({reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace boxscore::fuzz

#include "io/labels/lines.hpp"

#include "io/labels/words.hpp"

namespace boxscore::folders {
namespace {

void add_lines(Rows& rows, size_t file, std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr size_t kRowsBetweenChecks = 4096;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  int64_t last_line = 0;
  each_word(text, [&](std::string_view word, int64_t line) {
    if (line != last_line) {
      rows.add_row(file, last_line = line);
      if (rows.rows.size() % kRowsBetweenChecks == 0) check_interrupt();
    }
    rows.add_word(word);
  });
}

}  // namespace

Sheet read_lines(Paths paths) { return to_sheet(read_files<Rows>(paths, SIZE_MAX, add_lines)); }

}  // namespace boxscore::folders

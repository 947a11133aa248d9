#include "io/json/source.hpp"

#include <algorithm>
#include <cstring>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "io/files.hpp"

namespace boxscore::json {

void Source::read(size_t offset, size_t count, char* to) const {
  if (descriptor_ < 0) {
    std::copy_n(bytes_ + offset, count, to);
  } else {
    read_range(descriptor_, offset, {to, count});
  }
}

std::string_view Window::load(size_t offset, size_t size) {
  offset_ = offset;
  size_ = std::min(size, source_->size() - offset);
  if (buffer_.size() < size_ + 2 * kPadding) {
    buffer_ = Buffer<char>(size_ + 2 * kPadding);
    std::memset(buffer_.data(), 0, kPadding);
  }
  char* start = buffer_.data() + kPadding;
  source_->read(offset, size_, start);
  std::memset(start + size_, 0, kPadding);
  return {start, size_};
}

std::string explain(const Source& source, const SyntaxError& error) {
  Window window(source);
  size_t line = 1, line_start = 0;
  for (size_t offset = 0; offset < error.offset;) {
    const std::string_view text =
        window.load(offset, std::min<size_t>(1 << 18, error.offset - offset));
    line += std::count(text.begin(), text.end(), '\n');
    if (const size_t last = text.rfind('\n'); last != text.npos) line_start = offset + last + 1;
    offset += text.size();
    check_interrupt();
  }
  const std::string position = describe("line ", line, ", column ", error.offset - line_start + 1);

  std::string excerpt(window.load(error.offset, 20));
  if (excerpt.empty()) {
    return describe("the JSON is truncated: it ends at ", position, ", before ", error.expected);
  }
  std::replace_if(
      excerpt.begin(), excerpt.end(), [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return describe("invalid JSON at ", position, ": expected ", error.expected, ", found `", excerpt,
                  "`");
}

}  // namespace boxscore::json

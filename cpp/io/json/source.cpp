#include "io/json/source.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#ifdef _WIN32
#define NOMINMAX
#include <io.h>
#include <windows.h>
#else
#include <unistd.h>
#endif

#include "base/errors.hpp"
#include "base/parallel.hpp"

namespace boxscore::json {
namespace {

// Reads some of the bytes at an offset without moving the file's position; none at its end.
size_t read_some(int descriptor, size_t offset, size_t count, char* to) {
  count = std::min(count, size_t{1} << 30);
#ifdef _WIN32
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD got = 0;
  const auto file = reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
  if (ReadFile(file, to, static_cast<DWORD>(count), &got, &place)) return got;
  if (GetLastError() == ERROR_HANDLE_EOF) return 0;
  throw_input_error("cannot read the file: ", std::system_category().message(GetLastError()));
#else
  for (;;) {
    const ssize_t got = pread(descriptor, to, count, static_cast<off_t>(offset));
    if (got >= 0) return got;
    if (errno != EINTR)
      throw_input_error("cannot read the file: ", std::system_category().message(errno));
  }
#endif
}

}  // namespace

void Source::read(size_t offset, size_t count, char* to) const {
  if (descriptor_ < 0) {
    std::copy_n(bytes_ + offset, count, to);
    return;
  }
  for (size_t done = 0; done < count;) {
    const size_t got = read_some(descriptor_, offset + done, count - done, to + done);
    if (got == 0) throw_input_error("the file shrank while it was being read");
    done += got;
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
  const std::string place = describe("line ", line, ", column ", error.offset - line_start + 1);

  std::string found(window.load(error.offset, 20));
  if (found.empty()) {
    return describe("the JSON is truncated: it ends at ", place, ", before ", error.expected);
  }
  std::replace_if(
      found.begin(), found.end(), [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return describe("invalid JSON at ", place, ": expected ", error.expected, ", found `", found,
                  "`");
}

}  // namespace boxscore::json

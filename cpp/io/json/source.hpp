// A document is read through small windows, which stay in the CPU's cache and are reused.
#pragma once

#include <string>
#include <string_view>

#include "base/buffer.hpp"
#include "io/json/scanner.hpp"

namespace boxscore::json {

// An open file or bytes in memory, both owned by the caller. Several threads may read at once.
class Source {
 public:
  Source(int descriptor, size_t size) : descriptor_(descriptor), size_(size) {}
  explicit Source(std::string_view bytes) : bytes_(bytes.data()), size_(bytes.size()) {}

  size_t size() const { return size_; }
  void read(size_t offset, size_t count, char* to) const;

 private:
  int descriptor_ = -1;
  const char* bytes_ = nullptr;
  size_t size_;
};

// The document breaks the grammar at `offset`.
struct SyntaxError : std::exception {
  SyntaxError(size_t error_offset, const char* expectation)
      : offset(error_offset), expected(expectation) {}

  size_t offset;
  const char* expected;
};

// A stretch of a Source, copied into a padded buffer.
class Window {
 public:
  explicit Window(const Source& source) : source_(&source) {}

  // Loads up to `size` bytes from `offset`, with padding.
  std::string_view load(size_t offset, size_t size);
  std::string_view text() const { return {buffer_.data() + kPadding, size_}; }
  size_t offset_of(const char* position) const { return offset_ + (position - text().data()); }

  // Whether a scanner that stopped at `position` may have been stopped by the window's edge.
  bool may_be_cut(const char* position) const {
    constexpr size_t kLongestLookahead = 16;
    const size_t end = offset_ + size_;
    return end < source_->size() && offset_of(position) + kLongestLookahead >= end;
  }

  // Runs `scan(scanner)` from `offset`, and again on a wider window for as long as it runs into the
  // edge. Returns the offset where it stopped. Throws SyntaxError.
  template <class Scan>
  size_t scan(size_t offset, size_t size, const Scan& scan) {
    for (;; size *= 4) {
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the padding stops the scanner.
      Scanner scanner(load(offset, size).data());
      const char* expected = nullptr;
      try {
        scan(scanner);
      } catch (const Unexpected& unexpected) {
        expected = unexpected.expected;
      }
      if (may_be_cut(scanner.position())) continue;
      if (expected != nullptr) throw SyntaxError{offset_of(scanner.position()), expected};
      return offset_of(scanner.position());
    }
  }

 private:
  const Source* source_;
  Buffer<char> buffer_;
  size_t offset_ = 0, size_ = 0;
};

// Writes the message for an error, with its line, its column and the text there.
std::string explain(const Source& source, const SyntaxError& error);

}  // namespace boxscore::json

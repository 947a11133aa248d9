// The format in which a snapshot stores nested lists and dicts of numbers.
//
// A tape holds one value. A value starts with a byte whose low bits are its tag and whose high bits
// are a number, or kLargeNumber if the number follows in 32 bits. After that, a float has its bits,
// a list or tuple its items, and a dict its keys and values in turn. Whatever else a value may be,
// such as text, is kept outside the tape, and its number is an index.
//
// The format is compact because touching fresh memory costs more than walking the records.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "base/buffer.hpp"
#include "base/errors.hpp"

namespace boxscore::snapshot {

enum class Tag : uint8_t { float32, float64, integer, list, tuple, dict, external };

constexpr uint32_t kTagBits = 3, kLargeNumber = 31;
constexpr int kMaxDepth = 200;

class TapeWriter {
 public:
  size_t size() const { return size_; }
  void reserve(size_t bytes) { bytes_.resize(std::max(bytes, size_)); }

  // Starts a value. `number` is an integer, the length of a container, or an external index.
  [[gnu::always_inline]] void write(Tag tag, size_t number) {
    if (number > UINT32_MAX) throw_input_error("the records hold over ", UINT32_MAX, " values");
    append<uint8_t>(std::min<size_t>(number, kLargeNumber) << kTagBits | static_cast<uint8_t>(tag));
    if (number >= kLargeNumber) append<uint32_t>(number);
  }

  // Writes a float, in 32 bits if that loses nothing, as with the output of a network.
  [[gnu::always_inline]] void write_float(double value) {
    if (std::abs(value) < 1e38 && static_cast<float>(value) == value) {
      write(Tag::float32, 0);
      append(static_cast<float>(value));
    } else {
      write(Tag::float64, 0);
      append(value);
    }
  }

  Buffer<uint8_t> finish() && {
    bytes_.resize(size_);
    return std::move(bytes_);
  }

 private:
  template <class T>
  [[gnu::always_inline]] void append(T value) {
    if (size_ + sizeof(T) > bytes_.size()) [[unlikely]] {
      reserve(2 * size_ + 1024);
    }
    std::memcpy(bytes_.data() + size_, &value, sizeof(T));
    size_ += sizeof(T);
  }

  Buffer<uint8_t> bytes_;
  size_t size_ = 0;
};

// Decodes a tape. Tapes are pickled with their owners, so a damaged one must give an InputError.
//
// The Builder makes the values. Its containers call `next()` for each item, key and member:
//
//   Value real(double);                 Value integer(uint32_t);       Value external(uint32_t);
//   Value list(size_t size, next);      Value tuple(size_t size, next);
//   Value dict(size_t size, next);
template <class Builder>
class TapeReader {
 public:
  using Value = typename Builder::Value;

  TapeReader(std::span<const uint8_t> tape, Builder& builder) : unread_(tape), builder_(builder) {}

  Value read() {
    Value value = read_value(0);
    require(unread_.empty());
    return value;
  }

 private:
  static void require(bool holds) {
    if (!holds) throw_input_error("the snapshot of the records is damaged");
  }

  Value read_value(int depth) {
    require(depth <= kMaxDepth);
    const uint32_t head = take<uint8_t>();
    uint32_t number = head >> kTagBits;
    if (number == kLargeNumber) number = take<uint32_t>();

    const auto next = [&] { return read_value(depth + 1); };
    switch (static_cast<Tag>(head % (1U << kTagBits))) {
      case Tag::float32:
        return builder_.real(take<float>());
      case Tag::float64:
        return builder_.real(take<double>());
      case Tag::integer:
        return builder_.integer(number);
      case Tag::list:
        return builder_.list(checked_length(number), next);
      case Tag::tuple:
        return builder_.tuple(checked_length(number), next);
      case Tag::dict:
        return builder_.dict(checked_length(number), next);
      case Tag::external:
        return builder_.external(number);
    }
    throw_input_error("the snapshot of the records has an unknown tag");
  }

  // Each item takes at least a byte, so a false length cannot make the builder allocate much.
  size_t checked_length(uint32_t length) const {
    require(length <= unread_.size());
    return length;
  }

  template <class T>
  T take() {
    require(sizeof(T) <= unread_.size());
    T value;
    std::memcpy(&value, unread_.data(), sizeof(T));
    unread_ = unread_.subspan(sizeof(T));
    return value;
  }

  std::span<const uint8_t> unread_;
  Builder& builder_;
};

}  // namespace boxscore::snapshot

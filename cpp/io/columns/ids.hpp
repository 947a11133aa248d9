// Ids of images and categories, and their codes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace boxscore {

// An image or category id as it was given.
struct Id {
  enum class Form : uint8_t { integer, long_integer, text };

  Form form;
  int64_t integer;        // If the form is integer; else 0.
  std::string_view text;  // UTF-8, or the digits of an integer too long for 64 bits.
};

// Numbers distinct ids from 0 in order of appearance, so that columns hold only small codes.
// It is a hash table with linear probing.
class IdDictionary {
 public:
  [[gnu::always_inline]] int32_t code(int64_t integer) {
    return code({Id::Form::integer, integer, {}});
  }

  [[gnu::always_inline]] int32_t code(const Id& id) {
    const uint64_t key = id.form == Id::Form::integer ? id.integer : hash(id.text);
    for (size_t slot = first_slot(key);; slot = (slot + 1) & (slots_.size() - 1)) {
      const int32_t candidate = slots_[slot];
      if (candidate == kVacant) return add(id.form, key, id.text);
      const Entry& entry = entries_[candidate];
      if (entry.key == key && entry.form == id.form &&
          (id.form == Id::Form::integer || text_of(entry) == id.text)) {
        return candidate;
      }
    }
  }

  // The id with this code. Its text lives until the dictionary next changes.
  Id operator[](size_t code) const;
  size_t size() const { return entries_.size(); }
  void clear();

 private:
  struct Entry {
    uint64_t key;  // The integer, or the hash of the text.
    size_t text_begin, text_size;
    Id::Form form;
  };
  static constexpr int32_t kVacant = -1;

  static uint64_t hash(std::string_view text);
  // Fibonacci hashing, which spreads consecutive integers over the table.
  size_t first_slot(uint64_t key) const { return (key * 0x9E3779B97F4A7C15U) >> (64 - slot_bits_); }
  std::string_view text_of(const Entry& entry) const {
    return {text_.data() + entry.text_begin, entry.text_size};
  }
  int32_t add(Id::Form form, uint64_t key, std::string_view text);
  void insert_slot(size_t code);

  std::vector<Entry> entries_;
  std::string text_;
  int slot_bits_ = 8;
  std::vector<int32_t> slots_ = std::vector<int32_t>(size_t{1} << slot_bits_, kVacant);
};

}  // namespace boxscore

#include "io/columns/ids.hpp"

#include <algorithm>
#include <functional>

namespace boxscore {

uint64_t IdDictionary::hash(std::string_view text) { return std::hash<std::string_view>{}(text); }

Id IdDictionary::operator[](size_t code) const {
  const Entry& entry = entries_[code];
  const bool is_integer = entry.form == Id::Form::integer;
  return {entry.form, is_integer ? static_cast<int64_t>(entry.key) : 0, text_of(entry)};
}

void IdDictionary::clear() {
  entries_.clear();
  text_.clear();
  std::fill(slots_.begin(), slots_.end(), kVacant);
}

int32_t IdDictionary::add(Id::Form form, uint64_t key, std::string_view text) {
  const size_t code = entries_.size();
  entries_.push_back({key, text_.size(), text.size(), form});
  text_ += text;
  // With at most a quarter of the slots in use, a lookup nearly always ends at its first slot.
  if (4 * entries_.size() > slots_.size()) {
    ++slot_bits_;
    slots_.assign(size_t{1} << slot_bits_, kVacant);
    for (size_t earlier = 0; earlier < code; ++earlier) insert_slot(earlier);
  }
  insert_slot(code);
  return static_cast<int32_t>(code);
}

void IdDictionary::insert_slot(size_t code) {
  size_t slot = first_slot(entries_[code].key);
  while (slots_[slot] != kVacant) slot = (slot + 1) & (slots_.size() - 1);
  slots_[slot] = static_cast<int32_t>(code);
}

}  // namespace boxscore

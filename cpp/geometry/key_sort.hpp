// One stable sort for scores, classes and places, from a handful of items to millions.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace boxscore::geometry {

struct Keyed {
  uint64_t key;
  uint32_t index;
};

// By rising key; equal keys keep their order.
void sort_by_key(std::span<Keyed> items);

// Calls `visit(run)` for each stretch of items with equal keys. It may change that stretch.
template <class Visit>
void for_each_run(std::span<Keyed> items, const Visit& visit) {
  for (size_t begin = 0, end = 0; begin < items.size(); begin = end) {
    while (end < items.size() && items[end].key == items[begin].key) ++end;
    visit(items.subspan(begin, end - begin));
  }
}

// Reverses the order of positive doubles and leaves negative ones, whose bits already fall as their
// values rise. It is its own inverse.
inline uint64_t flip_if_positive(uint64_t bits) { return bits ^ (((bits >> 63) - 1) >> 1); }

// A key that rises as the score falls. Adding zero makes -0.0 tie with 0.0.
inline uint64_t key_of_score(double score) {
  return flip_if_positive(std::bit_cast<uint64_t>(score + 0.0));
}

inline double score_of_key(uint64_t key) { return std::bit_cast<double>(flip_if_positive(key)); }

}  // namespace boxscore::geometry

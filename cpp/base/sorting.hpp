// One stable sort for scores, classes and places, from a handful of items to millions.
//
// It is a radix sort from the top. A pass spreads the keys' actual range over about one bucket an
// item, which leaves each within a step or two of its place; insertion does the rest.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "base/buffer.hpp"

namespace boxscore {

// Reverses the order of positive doubles and leaves negative ones, whose bits already fall as their
// values rise. It is its own inverse.
inline uint64_t flip_if_positive(uint64_t bits) { return bits ^ (((bits >> 63) - 1) >> 1); }

// A key that rises as the score falls. Adding zero makes -0.0 tie with 0.0.
inline uint64_t key_of_score(double score) {
  return flip_if_positive(std::bit_cast<uint64_t>(score + 0.0));
}

inline double score_of_key(uint64_t key) { return std::bit_cast<double>(flip_if_positive(key)); }

struct Keyed {
  uint64_t key;
  uint32_t index;
};

inline uint64_t key_of(const Keyed& item) { return item.key; }

// Sorts by rising `key_of(item)`. It holds scratch memory: keep one for each thread.
template <class Item>
class Sorter {
 public:
  void sort(std::span<Item> items) {
    if (items.size() <= kShortRun) return insert_each(items.data(), items.data(), items.size());
    if (spare_.size() < items.size()) spare_ = Buffer<Item>(items.size());
    distribute(items, spare_.data());
  }

 private:
  static constexpr size_t kShortRun = 12;  // Up to this length, insertion beats another pass.
  static constexpr size_t kMostBuckets = 2048;

  // `from` may be `to`.
  static void insert_each(const Item* from, Item* to, size_t count) {
    for (size_t next = 0; next < count; ++next) {
      const Item item = from[next];
      const uint64_t key = key_of(item);
      size_t at = next;
      for (; at > 0 && key_of(to[at - 1]) > key; --at) to[at] = to[at - 1];
      to[at] = item;
    }
  }

  static void distribute(std::span<Item> items, Item* spare) {
    uint64_t lowest = UINT64_MAX, highest = 0;
    for (const Item& item : items) {
      lowest = std::min(lowest, key_of(item));
      highest = std::max(highest, key_of(item));
    }
    if (lowest == highest) return;
    const auto shift =
        std::bit_width((highest - lowest) / std::min(2 * items.size(), kMostBuckets));
    const auto bucket_of = [=](uint64_t key) { return (key - lowest) >> shift; };
    const size_t buckets = bucket_of(highest) + 1;

    std::array<uint32_t, kMostBuckets> next;
    std::fill_n(next.begin(), buckets, 0);
    for (const Item& item : items) ++next[bucket_of(key_of(item))];
    uint32_t total = 0, fullest = 0;
    for (size_t bucket = 0; bucket < buckets; ++bucket) {
      const uint32_t size = next[bucket];
      next[bucket] = total;
      total += size;
      fullest = std::max(fullest, size);
    }
    for (const Item& item : items) {
      Item* place = spare + next[bucket_of(key_of(item))]++;
      prefetch_after(place, 64);
      *place = item;
    }

    if (fullest > kShortRun) {
      for (size_t bucket = 0, begin = 0; bucket < buckets; begin = next[bucket++]) {
        const size_t size = next[bucket] - begin;
        if (size > kShortRun) distribute({spare + begin, size}, &items[begin]);
      }
    }
    insert_each(spare, items.data(), items.size());
  }

  Buffer<Item> spare_;
};

inline void sort_by_key(std::span<Keyed> items) { Sorter<Keyed>().sort(items); }

// Calls `visit(key, begin, end)` for each stretch of [0, count) over which `key(i)` stays the same.
// It may change that stretch.
template <class Key, class Visit>
void for_each_run(size_t count, const Key& key, const Visit& visit) {
  for (size_t begin = 0; begin < count;) {
    const auto value = key(begin);
    size_t end = begin + 1;
    while (end < count && key(end) == value) ++end;
    visit(value, begin, end);
    begin = end;
  }
}

// Calls `visit(run)` for each stretch of items with equal keys.
template <class Visit>
void for_each_run(std::span<Keyed> items, const Visit& visit) {
  for_each_run(
      items.size(), [&](size_t i) { return items[i].key; },
      [&](uint64_t, size_t begin, size_t end) { visit(items.subspan(begin, end - begin)); });
}

}  // namespace boxscore

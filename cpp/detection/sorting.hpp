// A stable sort by falling score: one pass into about as many buckets as there are items, which
// leaves each item within a step or two of its place, then insertion.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "buffer.hpp"

namespace boxscore::detection {

// Sorts items that have a `score`, which is never NaN. Keep one for each thread.
template <class Item>
class ScoreSorter {
 public:
  void sort(std::span<Item> items) {
    if (spare_.size() < items.size()) spare_ = Buffer<Item>(items.size());
    sort(items.data(), spare_.data(), items.size());
  }

 private:
  static constexpr size_t kFewItems = 16;
  static constexpr int kMostBucketBits = 16;  // Keeps the counters in a level 2 cache.

  // An integer that rises as the score falls. Adding zero makes -0.0 tie with 0.0.
  static uint64_t key(const Item& item) {
    const auto bits = std::bit_cast<uint64_t>(item.score + 0.0);
    return bits >> 63 != 0 ? bits : bits ^ INT64_MAX;
  }

  void sort(Item* items, Item* spare, size_t count) {
    if (count <= kFewItems) return insert_each(items, items, count);
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < count; ++i) {
      least = std::min(least, key(items[i]));
      most = std::max(most, key(items[i]));
    }
    if (least == most) return;

    const int bits = std::min(static_cast<int>(std::bit_width(count)) + 1, kMostBucketBits);
    const int shift = std::max(static_cast<int>(std::bit_width(most - least)) - bits, 0);
    const auto bucket = [&](const Item& item) { return (key(item) - least) >> shift; };
    const size_t buckets = ((most - least) >> shift) + 1;

    // Nested calls stack their counters in one vector.
    const size_t base = counters_.size();
    counters_.resize(base + buckets);
    uint32_t* next = counters_.data() + base;
    for (size_t i = 0; i < count; ++i) ++next[bucket(items[i])];
    uint32_t total = 0, largest = 0;
    for (size_t b = 0; b < buckets; ++b) {
      const uint32_t size = next[b];
      next[b] = total;
      total += size;
      largest = std::max(largest, size);
    }
    for (size_t i = 0; i < count; ++i) spare[next[bucket(items[i])]++] = items[i];

    for (size_t b = 0, begin = 0; largest > kFewItems && b < buckets; ++b) {
      const size_t end = counters_[base + b];
      if (end - begin > kFewItems) sort(spare + begin, items + begin, end - begin);
      begin = end;
    }
    counters_.resize(base);
    insert_each(spare, items, count);
  }

  // `from` and `to` may be the same.
  static void insert_each(const Item* from, Item* to, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      const Item item = from[i];
      size_t place = i;
      for (; place > 0 && to[place - 1].score < item.score; --place) to[place] = to[place - 1];
      to[place] = item;
    }
  }

  Buffer<Item> spare_;
  std::vector<uint32_t> counters_;
};

// A row of some table, with its score.
struct Scored {
  double score;
  uint32_t row;
};

}  // namespace boxscore::detection

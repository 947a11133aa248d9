// A stable sort by 64-bit keys, for anything from a handful of items to millions.
//
// It is a most-significant-digit radix sort. Each pass divides the range of the keys into about as
// many buckets as there are items. That leaves every item close to its final position, and an
// insertion sort finishes the job.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "base/buffer.hpp"
#include "base/pages.hpp"

namespace boxscore {

// Reverses the order of positive doubles and leaves negative ones, whose bits already fall as their
// values rise. It is its own inverse.
inline uint64_t flip_if_positive(uint64_t bits) { return bits ^ (((bits >> 63) - 1) >> 1); }

// Returns a key that sorts scores in descending order. Adding zero makes -0.0 tie with 0.0.
inline uint64_t key_of_score(double score) {
  return flip_if_positive(std::bit_cast<uint64_t>(score + 0.0));
}

// The inverse of key_of_score.
inline double score_of_key(uint64_t key) { return std::bit_cast<double>(flip_if_positive(key)); }

// A sort key, and the index of the item that it belongs to.
struct Keyed {
  uint64_t key;
  uint32_t index;
};

inline uint64_t key_of(const Keyed& item) { return item.key; }

// Sorts by ascending `key_of(item)`. It reuses its scratch memory, so each thread needs its own.
template <class Item>
class Sorter {
 public:
  void sort(std::span<Item> items) {
    if (items.size() <= kShortRun) return insertion_sort(items.data(), items.data(), items.size());
    if (spare_.size() < items.size()) {
      spare_ = Buffer<Item>(items.size());
      prefault(spare_.data(), items.size_bytes());
    }
    radix_sort(items, spare_.data());
  }

 private:
  static constexpr size_t kShortRun = 12;  // Up to this length, insertion beats another pass.
  static constexpr size_t kMaxBuckets = 2048;

  // Writes the sorted items to `to`, which may equal `from`.
  static void insertion_sort(const Item* from, Item* to, size_t count) {
    for (size_t next = 0; next < count; ++next) {
      const Item item = from[next];
      const uint64_t key = key_of(item);
      size_t at = next;
      for (; at > 0 && key_of(to[at - 1]) > key; --at) to[at] = to[at - 1];
      to[at] = item;
    }
  }

  // Sorts in place. `spare` has room for as many items.
  static void radix_sort(std::span<Item> items, Item* spare) {
    uint64_t lowest = UINT64_MAX, highest = 0;
    for (const Item& item : items) {
      lowest = std::min(lowest, key_of(item));
      highest = std::max(highest, key_of(item));
    }
    if (lowest == highest) return;
    const auto shift = std::bit_width((highest - lowest) / std::min(2 * items.size(), kMaxBuckets));
    const auto bucket_of = [=](uint64_t key) { return (key - lowest) >> shift; };
    const size_t buckets = bucket_of(highest) + 1;

    std::array<uint32_t, kMaxBuckets> next;
    std::fill_n(next.begin(), buckets, 0);
    for (const Item& item : items) ++next[bucket_of(key_of(item))];
    uint32_t total = 0, largest_bucket = 0;
    for (size_t bucket = 0; bucket < buckets; ++bucket) {
      const uint32_t size = next[bucket];
      next[bucket] = total;
      total += size;
      largest_bucket = std::max(largest_bucket, size);
    }
    for (const Item& item : items) {
      Item* slot = spare + next[bucket_of(key_of(item))]++;
      prefetch_after(slot, 64);
      *slot = item;
    }

    if (largest_bucket > kShortRun) {
      for (size_t bucket = 0, begin = 0; bucket < buckets; begin = next[bucket++]) {
        const size_t size = next[bucket] - begin;
        if (size > kShortRun) radix_sort({spare + begin, size}, &items[begin]);
      }
    }
    insertion_sort(spare, items.data(), items.size());
  }

  Buffer<Item> spare_;
};

inline void sort_by_key(std::span<Keyed> items) { Sorter<Keyed>().sort(items); }

// Calls `visit(key, begin, end)` for each range of [0, count) in which `key(i)` is constant.
// `visit` may modify the items of that range.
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

// Calls `visit(run)` for each run of consecutive items with equal keys.
template <class Visit>
void for_each_run(std::span<Keyed> items, const Visit& visit) {
  for_each_run(
      items.size(), [&](size_t i) { return items[i].key; },
      [&](uint64_t, size_t begin, size_t end) { visit(items.subspan(begin, end - begin)); });
}

}  // namespace boxscore

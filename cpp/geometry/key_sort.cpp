// A radix sort from the top. It spreads the keys' actual range over about one bucket an item, so a
// single pass nearly sorts a small input, where a sort from the bottom would make several.
#include "geometry/key_sort.hpp"

#include <algorithm>
#include <array>

#include "buffer.hpp"

namespace boxscore::geometry {
namespace {

constexpr size_t kShortRun = 12;  // Up to this length, insertion is quicker than another pass.
constexpr size_t kMostBuckets = 2048;

// `from` may be `to`.
void insertion_sort(const Keyed* from, Keyed* to, size_t count) {
  for (size_t next = 0; next < count; ++next) {
    const Keyed item = from[next];
    size_t at = next;
    for (; at > 0 && to[at - 1].key > item.key; --at) to[at] = to[at - 1];
    to[at] = item;
  }
}

void radix_sort(std::span<Keyed> items, Keyed* spare) {
  uint64_t lowest = UINT64_MAX, highest = 0;
  for (const Keyed& item : items) {
    lowest = std::min(lowest, item.key);
    highest = std::max(highest, item.key);
  }
  if (lowest == highest) return;
  const auto shift = static_cast<unsigned>(
      std::bit_width((highest - lowest) / std::min(2 * items.size(), kMostBuckets)));
  const auto bucket_of = [=](uint64_t key) { return (key - lowest) >> shift; };
  const size_t buckets = bucket_of(highest) + 1;

  std::array<uint32_t, kMostBuckets> next;
  std::fill_n(next.begin(), buckets, 0);
  for (const Keyed& item : items) ++next[bucket_of(item.key)];
  uint32_t total = 0, fullest = 0;
  for (size_t bucket = 0; bucket < buckets; ++bucket) {
    const uint32_t size = next[bucket];
    next[bucket] = total;
    total += size;
    fullest = std::max(fullest, size);
  }
  for (const Keyed& item : items) spare[next[bucket_of(item.key)]++] = item;

  if (fullest > kShortRun) {
    for (size_t bucket = 0, begin = 0; bucket < buckets; begin = next[bucket++]) {
      const size_t size = next[bucket] - begin;
      if (size > kShortRun) radix_sort({spare + begin, size}, &items[begin]);
    }
  }
  insertion_sort(spare, items.data(), items.size());
}

}  // namespace

void sort_by_key(std::span<Keyed> items) {
  if (items.size() <= kShortRun) return insertion_sort(items.data(), items.data(), items.size());
  radix_sort(items, Buffer<Keyed>(items.size()).data());
}

}  // namespace boxscore::geometry

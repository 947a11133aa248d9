// Files list images and objects in any order, so their rows are seldom in the cache when needed.
#pragma once

#include <algorithm>
#include <span>

#include "base/buffer.hpp"

namespace boxscore::detection {

// Prefetches the bytes [begin, end) of `data`, or as many of the first as are worth it.
inline void prefetch_bytes(const void* data, size_t begin, size_t end) {
  constexpr size_t kCacheLine = 64, kMostBytes = 1024;
  end = std::min(end, begin + kMostBytes);
  for (size_t at = begin; at < end; at += kCacheLine) prefetch_after(data, at);
  prefetch_after(data, end - 1);
  asm volatile("");  // Without this, GCC drops the call of a function that only prefetches.
}

template <class T>
void prefetch_row(std::span<const T> column, size_t row) {
  __builtin_prefetch(&column[row]);
  asm volatile("");
}

}  // namespace boxscore::detection

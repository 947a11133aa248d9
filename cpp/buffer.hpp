#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace boxscore {

// Memory from malloc. Large blocks ask for huge pages, since the first touch of a fresh small page
// costs more than most passes over it. Throws std::bad_alloc.
void* allocate_bytes(size_t bytes);
void free_bytes(void* block, size_t bytes) noexcept;

template <class T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <class U>
  BufferAllocator(const BufferAllocator<U>& /*other*/) noexcept {}

  T* allocate(size_t count) { return static_cast<T*>(allocate_bytes(count * sizeof(T))); }
  void deallocate(T* block, size_t count) noexcept { free_bytes(block, count * sizeof(T)); }

  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }

  bool operator==(const BufferAllocator&) const = default;
};

// A vector whose new elements are left uninitialised unless a value is given: `Buffer<int>(n)` and
// `resize(n)` touch no memory, while `Buffer<int>(n, 0)` is zeroed.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

}  // namespace boxscore

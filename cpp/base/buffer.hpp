// Growable arrays that do not spend time on zeroing their elements.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <span>
#include <utility>
#include <vector>

namespace boxscore {

// An allocator that leaves new elements uninitialized.
//
// It does not ask for huge pages. They make an evaluation up to a fifth faster, but take a fifth
// more memory, and double its time on virtual machines that return free memory to their host.
template <class T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <class U>
  BufferAllocator(const BufferAllocator<U>& /*other*/) noexcept {}

  T* allocate(size_t count) { return std::allocator<T>().allocate(count); }
  void deallocate(T* block, size_t count) noexcept { std::allocator<T>().deallocate(block, count); }

  template <class U>
  void construct(U* address) {
    ::new (static_cast<void*>(address)) U;
  }

  bool operator==(const BufferAllocator&) const = default;
};

// A vector whose new elements are left uninitialized unless a value is given: `Buffer<int>(n)` and
// `resize(n)` touch no memory, while `Buffer<int>(n, 0)` is zeroed.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

// Appends `count` uninitialized elements, and returns the first of them.
template <class T>
T* grow(Buffer<T>& buffer, size_t count) {
  const size_t size = buffer.size();
  buffer.resize(size + count);
  return buffer.data() + size;
}

// Appends `more` to `buffer`.
template <class T>
void extend(Buffer<T>& buffer, std::type_identity_t<std::span<const T>> more) {
  std::copy(more.begin(), more.end(), grow(buffer, more.size()));
}

// Prefetches the memory that lies `bytes` past `address`. That memory need not exist.
inline void prefetch_after(const void* address, size_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave an array.
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(address) + bytes));
}

// Concatenates the buffers `select(part)` of all parts.
template <class Part, class Select = std::identity>
auto concatenate(const std::vector<Part>& parts, const Select& select = {}) {
  std::remove_cvref_t<std::invoke_result_t<Select, const Part&>> whole;
  size_t size = 0;
  for (const Part& part : parts) size += std::invoke(select, part).size();
  whole.reserve(size);
  for (const Part& part : parts) extend(whole, std::invoke(select, part));
  return whole;
}

}  // namespace boxscore

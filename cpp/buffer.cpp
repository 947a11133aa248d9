#include "buffer.hpp"

#include <cstdint>
#include <cstdlib>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace boxscore {

void* allocate_bytes(size_t bytes) {
  void* block = nullptr;
#ifdef __linux__
  constexpr size_t kHugePage = size_t{2} << 20;
  if (bytes >= kHugePage) {
    if (posix_memalign(&block, kHugePage, bytes) != 0) throw std::bad_alloc();
    madvise(block, bytes, MADV_HUGEPAGE);
    return block;
  }
#endif
  block = std::malloc(bytes);
  if (block == nullptr && bytes > 0) throw std::bad_alloc();
  return block;
}

void free_bytes(void* block, size_t /*bytes*/) noexcept { std::free(block); }

}  // namespace boxscore

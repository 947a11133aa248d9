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
  // Clearing a whole huge page takes less time than faulting in a quarter of one as small pages.
  if (bytes >= kHugePage / 4 && bytes <= SIZE_MAX / 2) {
    bytes = (bytes + kHugePage - 1) / kHugePage * kHugePage;
    if (posix_memalign(&block, kHugePage, bytes) != 0) throw std::bad_alloc();
    madvise(block, bytes, MADV_HUGEPAGE);
    return block;
  }
#endif
  block = std::malloc(bytes);
  if (block == nullptr && bytes > 0) throw std::bad_alloc();
  return block;
}

}  // namespace boxscore

#include "base/pages.hpp"

#include <cstdint>

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace boxscore {

void prefault([[maybe_unused]] void* start, [[maybe_unused]] size_t bytes) noexcept {
#ifdef __linux__
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  if (bytes < 2 * page) return;
  // MADV_POPULATE_WRITE, which older headers lack. Linux before 5.14 refuses it, to no harm.
  constexpr int kPopulateWrite = 23;
  const size_t into_page = reinterpret_cast<uintptr_t>(start) % page;
  madvise(static_cast<char*>(start) - into_page, into_page + bytes, kPopulateWrite);
#endif
}

}  // namespace boxscore

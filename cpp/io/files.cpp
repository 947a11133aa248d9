#include "io/files.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#ifdef _WIN32
#define NOMINMAX
#include <io.h>
#include <windows.h>

#include <filesystem>
#else
#include <unistd.h>
#endif

#include "base/errors.hpp"
#include "base/pages.hpp"
#include "base/parallel.hpp"

namespace boxscore {
namespace {

// One system call reads at most this much, so that Ctrl-C is noticed between calls.
constexpr size_t kMaxBytesPerCall = size_t{1} << 24;

// Makes a system call, and repeats it if a harmless signal interrupts it.
template <class Call>
auto system_call(const Call& call) {
  for (;;) {
    check_interrupt();
    const auto result = call();
    const int error = errno;
    if (result >= 0) return result;
    if (error != EINTR) throw std::system_error(error, std::generic_category());
  }
}

#ifdef _WIN32

int open_to_read(const std::string& path) {
  const std::filesystem::path wide(std::u8string(path.begin(), path.end()));
  return system_call([&] { return _wopen(wide.c_str(), _O_RDONLY | _O_BINARY | _O_NOINHERIT); });
}

size_t read_some_at(int descriptor, size_t offset, char* to, size_t count) {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD got = 0;
  const auto file = reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
  if (ReadFile(file, to, static_cast<DWORD>(count), &got, &position)) return got;
  if (GetLastError() == ERROR_HANDLE_EOF) return 0;
  throw std::system_error(static_cast<int>(GetLastError()), std::system_category());
}

#else

int open_to_read(const std::string& path) {
  return system_call([&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC); });
}

size_t read_some_at(int descriptor, size_t offset, char* to, size_t count) {
  return system_call([&] { return pread(descriptor, to, count, static_cast<off_t>(offset)); });
}

#endif

struct OpenFile {
  ~OpenFile() { close(descriptor); }

  int descriptor;
};

}  // namespace

void read_range(int descriptor, size_t offset, std::span<char> to) {
  try {
    for (size_t done = 0; done < to.size();) {
      const size_t count = std::min(to.size() - done, kMaxBytesPerCall);
      const size_t got = read_some_at(descriptor, offset + done, to.data() + done, count);
      if (got == 0) throw_input_error("the file shrank while it was being read");
      done += got;
    }
  } catch (const std::system_error& error) {
    throw_input_error("cannot read the file: ", error.code().message());
  }
}

void read_in_parallel(int descriptor, std::span<char> to) {
  constexpr size_t kBlockBytes = size_t{2} << 20;
  const size_t workers = workers_for(to.size(), kBlockBytes);
  parallel_blocks(to.size(), kBlockBytes, workers, [&](size_t begin, size_t end, size_t) {
    prefault(to.data() + begin, end - begin);
    read_range(descriptor, begin, to.subspan(begin, end - begin));
  });
}

std::string_view read_file(const std::string& path, Buffer<char>& buffer) {
  constexpr size_t kMinGrowth = size_t{1} << 16;
  const OpenFile file{open_to_read(path)};
  for (size_t size = 0;;) {
    if (size == buffer.size()) buffer.resize(size + std::clamp(size, kMinGrowth, kMaxBytesPerCall));
    const auto count = static_cast<unsigned>(std::min(buffer.size() - size, kMaxBytesPerCall));
    const auto got = system_call([&] { return read(file.descriptor, &buffer[size], count); });
    if (got == 0) return {buffer.data(), size};
    size += got;
  }
}

}  // namespace boxscore

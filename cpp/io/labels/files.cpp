#include "io/labels/files.hpp"

#include <fcntl.h>

#include <cerrno>

#ifdef _WIN32
#include <io.h>

#include <filesystem>
#else
#include <unistd.h>
#endif

#include "base/errors.hpp"

namespace boxscore::folders {
namespace {

int open_to_read(const std::string& path) {
#ifdef _WIN32
  const std::filesystem::path wide(std::u8string(path.begin(), path.end()));
  return _wopen(wide.c_str(), _O_RDONLY | _O_BINARY | _O_NOINHERIT);
#else
  return open(path.c_str(), O_RDONLY | O_CLOEXEC);
#endif
}

// Makes a system call, and again if a signal that is no reason to stop cuts it short.
template <class Call>
auto system_call(size_t file, const Call& call) {
  for (;;) {
    check_interrupt();
    if (const auto result = call(); result >= 0) return result;
    if (const int number = errno; number != EINTR) throw FileError(file, "", number);
  }
}

struct OpenFile {
  ~OpenFile() { close(descriptor); }

  int descriptor;
};

}  // namespace

std::string_view read_file(Paths paths, size_t file, size_t most_bytes, Buffer<char>& buffer) {
  constexpr size_t kLeastRoom = size_t{1} << 16, kMostAtOnce = size_t{1} << 24;
  const OpenFile opened{system_call(file, [&] { return open_to_read(paths[file]); })};
  for (size_t size = 0; size <= most_bytes;) {
    if (size == buffer.size()) buffer.resize(size + std::clamp(size, kLeastRoom, kMostAtOnce));
    const auto room = static_cast<unsigned>(std::min(buffer.size() - size, kMostAtOnce));
    const auto got =
        system_call(file, [&] { return read(opened.descriptor, buffer.data() + size, room); });
    if (got == 0) return {buffer.data(), size};
    size += got;
  }
  throw FileError(file, describe("is larger than the limit of ", most_bytes >> 20, " MiB"));
}

}  // namespace boxscore::folders

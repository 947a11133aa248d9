// Reading many small files, on several threads.
#pragma once

#include <algorithm>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "base/parallel.hpp"

namespace boxscore::folders {

// In the file system's encoding, which on Windows is UTF-8.
using Paths = std::span<const std::string>;

// A fault of the file with this index. A path need not be text, so the message leaves it out.
struct FileError : std::runtime_error {
  FileError(size_t index, const std::string& cause, int number = 0)
      : std::runtime_error(cause), file(index), system_error(number) {}

  size_t file;
  int system_error;  // The errno if the file could not be read; 0 if its content is at fault.
};

// Reads a file or pipe to its end, into the front of `buffer`.
std::string_view read_file(Paths paths, size_t file, size_t most_bytes, Buffer<char>& buffer);

// Calls `read(part, file, content)` for each file. Each part gets a run of files, in order.
template <class Part, class Read>
std::vector<Part> read_files(Paths paths, size_t most_bytes, const Read& read) {
  constexpr size_t kFilesPerThread = 4, kPartsPerThread = 16;
  const size_t workers = workers_for(paths.size(), kFilesPerThread);
  std::vector<Part> parts(std::min(paths.size(), workers * kPartsPerThread));
  std::vector<Buffer<char>> buffers(workers);
  parallel_for(parts.size(), workers, [&](size_t task, size_t worker) {
    Part part;  // Threads that wrote to neighbours in `parts` would share cache lines.
    const size_t end = paths.size() * (task + 1) / parts.size();
    for (size_t file = paths.size() * task / parts.size(); file < end; ++file) {
      read(part, file, read_file(paths, file, most_bytes, buffers[worker]));
    }
    parts[task] = std::move(part);
  });
  return parts;
}

}  // namespace boxscore::folders

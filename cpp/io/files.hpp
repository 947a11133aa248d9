// Reading files. They are never mapped into memory, because a mapped file that shrinks would kill
// the process.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/buffer.hpp"

namespace boxscore {

// Fills `to` with the bytes at `offset` of an open regular file. Several threads may read from one
// descriptor at once. Throws InputError if the bytes cannot be read.
void read_range(int descriptor, size_t offset, std::span<char> to);

// Fills `to` with the first bytes of an open regular file, on several threads if there are many.
void read_in_parallel(int descriptor, std::span<char> to);

// Opens a file or pipe and reads it to its end. The result points into `buffer`, which can be
// reused for the next file. `path` is in the file system's encoding, which on Windows is UTF-8.
// Throws std::system_error with the value of errno.
std::string_view read_file(const std::string& path, Buffer<char>& buffer);

}  // namespace boxscore

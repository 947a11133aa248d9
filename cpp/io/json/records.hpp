// Reading a JSON list of records into columns, on several threads.
#pragma once

#include <string>
#include <vector>

#include "io/columns/columns.hpp"
#include "io/json/source.hpp"

namespace boxscore::json {

// The bytes that a thread takes at a time. With its columns, a chunk fits a level 2 cache. Twice as
// many read a large file no faster, and cost a small one a millisecond in fresh pages.
constexpr size_t kChunkBytes = size_t{1} << 17;

struct RecordList {
  Columns columns;
  size_t end;  // The offset past the closing bracket.
};

// Reads a list of objects whose first starts at `offset`. Errors call the list `name`.
RecordList read_records(const Source& source, size_t offset, const std::vector<Field>& fields,
                        const std::string& name, size_t chunk_bytes);

}  // namespace boxscore::json

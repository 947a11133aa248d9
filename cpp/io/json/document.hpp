// Reading the sections of a JSON document, such as the images and annotations of a COCO file.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "io/columns/columns.hpp"
#include "io/json/records.hpp"

namespace boxscore::json {

// What to read from a document, which is either an object of sections or a bare list of records.
struct Request {
  std::map<std::string, std::vector<Field>> lists;  // By section. The bare list is named "".
  std::set<std::string> texts;                      // Sections wanted as JSON text, lists or not.
  size_t chunk_bytes = kChunkBytes;
};

// The requested sections that are present and not null.
struct Document {
  std::map<std::string, Columns> lists;
  std::map<std::string, std::string> texts;
};

// Throws InputError unless the whole source is one JSON document.
Document read_document(const Source& source, const Request& request);

}  // namespace boxscore::json

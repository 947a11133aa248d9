#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "io/columns/table.hpp"
#include "io/json/records.hpp"

namespace boxscore::json {

// What to take from a document that is an object of sections, or else one bare list of records.
struct Request {
  std::map<std::string, std::vector<Field>> tables;  // By section. The bare list is named "".
  std::set<std::string> texts;                       // Small sections, wanted as JSON text.
  size_t piece_bytes = kPieceBytes;
};

// Holds those of the sections asked for that are present and not null.
struct Document {
  std::map<std::string, Table> tables;
  std::map<std::string, std::string> texts;
};

// Throws InputError unless the whole source is one JSON document.
Document read_document(const Source& source, const Request& request);

}  // namespace boxscore::json

// Masks as they were given, left undecoded until a detection needs them.
#pragma once

#include <cstdint>
#include <span>

#include "io/columns/coordinates.hpp"

namespace boxscore {

// Python sees an entry as a row of five int64.
struct MaskEntry {
  enum Form : int64_t {  // NOLINT(performance-enum-size)
    kAbsent,
    kPolygons,    // numbers[begin, end) holds, for each part, its length and then its coordinates.
    kCounts,      // numbers[begin, end) holds run lengths.
    kCompressed,  // text[begin, end) holds a counts string.
  };

  Form form;
  int64_t height, width;  // Polygons have no size of their own.
  int64_t begin, end;
};

struct MaskColumn {
  std::span<const MaskEntry> entries;
  Coordinates numbers;
  std::span<const char> text;
};

}  // namespace boxscore

#pragma once

namespace boxscore::simd {

struct TextKernels {
  // From an item of a JSON list, passes over items that are well-formed unsigned decimals, each
  // with the comma after it, and returns where the next item or the space before it begins. Reads
  // up to 64 bytes past the first character that belongs to no such item.
  const char* (*skip_decimals)(const char* text);

  static const TextKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd

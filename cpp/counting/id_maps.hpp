// Maps of labels, segment ids or colors, read run by run.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "simd/dispatch.hpp"
#include "simd/label_kernels.hpp"

namespace boxscore::counting {

// A map of ids, which the caller owns.
struct IdMap {
  simd::Labels labels;
  bool is_color;  // Each label is a pixel of 3 or 4 bytes, whose id is R + 256 G + 65536 B.
};

// A value for each of some ids. The caller owns both arrays.
struct IdTable {
  std::span<const int64_t> ids;  // In ascending order.
  std::span<const int32_t> values;

  int32_t find(int64_t id, int32_t otherwise) const {
    const auto found = std::ranges::lower_bound(ids, id);
    return found != ids.end() && *found == id ? values[found - ids.begin()] : otherwise;
  }
};

// Returns the ids of a block. Those of a color map are first computed into `scratch`.
inline simd::Labels ids_of_block(IdMap map, size_t first, size_t count, uint32_t* scratch) {
  const simd::Labels block = starting_at(map.labels, first);
  if (!map.is_color) return block;
  const auto* const pixels = static_cast<const uint8_t*>(block.data);
  simd::kernels<simd::LabelKernels>().color_ids(pixels, count, block.bytes, scratch);
  return {scratch, sizeof *scratch, false};
}

// Cuts the pixels [begin, end) into runs in which neither map changes, and calls
// `visit(id_in_a, id_in_b, length)` for each in order. Successive runs may have the same ids.
template <class Visit>
void for_each_id_run(IdMap a, IdMap b, size_t begin, size_t end, const Visit& visit) {
  using simd::kBlockPixels;
  const auto& kernels = simd::kernels<simd::LabelKernels>();
  alignas(64) uint32_t scratch[2][kBlockPixels];
  alignas(64) int64_t ids[2][kBlockPixels];
  simd::Runs runs;
  for (size_t first = begin; first < end; first += kBlockPixels) {
    const size_t count = std::min(kBlockPixels, end - first);
    const simd::Labels maps[] = {ids_of_block(a, first, count, scratch[0]),
                                 ids_of_block(b, first, count, scratch[1])};
    kernels.find_runs(maps, count, count, runs);
    kernels.run_labels_int64(maps[0], runs, ids[0]);
    kernels.run_labels_int64(maps[1], runs, ids[1]);
    for (size_t run = 0; run < runs.count; ++run)
      visit(ids[0][run], ids[1][run], runs.lengths[run]);
  }
}

// Writes the value of each pixel's id, or `otherwise` if the table lacks the id.
inline void look_up_ids(IdMap map, IdTable table, int32_t otherwise, std::span<int32_t> values) {
  int32_t* next = values.data();
  for_each_id_run(map, map, 0, values.size(), [&](int64_t id, int64_t /*same*/, size_t length) {
    next = std::fill_n(next, length, table.find(id, otherwise));
  });
}

}  // namespace boxscore::counting

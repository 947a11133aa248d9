// Building runs from the positions at which a mask changes, and from other masks.
#pragma once

#include "geometry/rle.hpp"

namespace boxscore::geometry {

// Turns the sorted positions in `runs`, from `first` on, into the runs of the mask that changes at
// each. Two changes at one position cancel, so only the first run can be empty.
void changes_to_runs(Buffer<uint32_t>& runs, size_t first, MaskSize size);

enum class Merge : uint8_t { unite, intersect };

// Replaces the last two masks in `runs`, which begin at `first` and `second`, by one.
void merge_last_two(Buffer<uint32_t>& runs, size_t first, size_t second, MaskSize size, Merge how);

// Appends the union or intersection of the masks numbered [begin, end), of which there is at least
// one; `append(index)` appends one of them to `runs`. Halving keeps many masks from taking
// quadratic time.
template <class Append>
void append_merged(size_t begin, size_t end, MaskSize size, Merge how, Buffer<uint32_t>& runs,
                   const Append& append) {
  if (end - begin == 1) return append(begin);
  const size_t middle = begin + (end - begin) / 2, first = runs.size();
  append_merged(begin, middle, size, how, runs, append);
  const size_t second = runs.size();
  append_merged(middle, end, size, how, runs, append);
  merge_last_two(runs, first, second, size, how);
}

}  // namespace boxscore::geometry

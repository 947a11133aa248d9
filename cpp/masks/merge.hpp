// Building runs from the positions at which a mask changes, and from other masks.
#pragma once

#include <functional>

#include "masks/rle.hpp"

namespace boxscore::masks {

// Turns the sorted positions in `runs`, from `first` on, into the runs of the mask that changes at
// each. Two changes at one position cancel, so only the first run can be empty.
void changes_to_runs(Buffer<uint32_t>& runs, size_t first, MaskSize size);

enum class Merge : uint8_t { unite, intersect };

// Appends the union or intersection of `count` masks, of which there is at least one.
// `append(index)` appends one of them to `runs`.
void append_merged(size_t count, MaskSize size, Merge how, Buffer<uint32_t>& runs,
                   const std::function<void(size_t)>& append);

}  // namespace boxscore::masks

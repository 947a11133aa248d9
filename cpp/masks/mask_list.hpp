// The operations of boxscore.masks, on whole lists of masks. Large lists use several threads.
#pragma once

#include <string_view>
#include <vector>

#include "base/errors.hpp"
#include "masks/dense.hpp"
#include "masks/merge.hpp"

namespace boxscore::masks {

struct Mask {
  MaskSize size;
  MaskExtent extent;
  Buffer<uint32_t> runs;
};

using MaskList = std::vector<Mask>;

// An RLE as it arrived. Its counts are `numbers`, or `text` if there are none.
struct RawRle {
  MaskSize size;
  std::string_view text;
  Buffer<uint32_t> numbers;
};

// Polygon i consists of the parts [first_part[i], first_part[i + 1]), and part j of the coordinates
// [first_coordinate[j], first_coordinate[j + 1]).
struct Polygons {
  Buffer<double> coordinates;
  Buffer<size_t> first_coordinate{0}, first_part{0};
};

// Calls `run()`, and puts "name[index]" before the message of any InputError.
template <class Run>
void with_error_context(std::string_view name, size_t index, const Run& run) {
  try {
    run();
  } catch (const InputError& error) {
    throw_input_error(name, "[", index, "]: ", error.what());
  }
}

MaskList masks_from_rles(std::span<const RawRle> rles, std::string_view name);
MaskList masks_from_polygons(const Polygons& polygons, MaskSize size);
MaskList masks_from_pixels(const uint8_t* pixels, size_t count, MaskSize size, PixelOrder order);
MaskList mask_boundaries(const MaskList& masks, double dilation_ratio);

// Returns the size that all masks have, or 0 x 0 for no masks. Throws if their sizes differ.
MaskSize common_size(const MaskList& masks);

// The following functions also throw if sizes differ.
Mask merge_masks(const MaskList& masks, Merge how);
void paint_masks(const MaskList& masks, PixelOrder order, std::span<uint8_t> pixels);

// Returns a matrix with one row for each detection. `is_crowd` has an entry for each object.
Buffer<double> mask_overlaps(const MaskList& detections, const MaskList& objects,
                             std::span<const bool> is_crowd);

}  // namespace boxscore::masks

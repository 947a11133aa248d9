// Box overlaps in the arithmetic of pycocotools, for its `mask.iou`.
#pragma once

#include <cstdint>
#include <span>

#include "buffer.hpp"

namespace boxscore {

// One row for each object. `is_crowd` has an entry for each object. Refuses numbers that are not
// finite.
Buffer<double> coco_box_overlaps(std::span<const double> detections_xywh,
                                 std::span<const double> objects_xywh,
                                 std::span<const uint8_t> is_crowd);

}  // namespace boxscore

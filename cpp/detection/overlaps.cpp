#include "detection/overlaps.hpp"

namespace boxscore::detection {

std::span<const uint32_t> Overlaps::objects_near(uint32_t detection, double threshold) {
  if (indexed_threshold_ != threshold) {
    Buffer<Reach> reaches(count_);
    for (uint32_t i = 0; i < count_; ++i) reaches[i] = object_reach(i, threshold);
    index_.assign(reaches);
    indexed_threshold_ = threshold;
  }
  return index_.near(detection_reach(detection, threshold), threshold);
}

}  // namespace boxscore::detection

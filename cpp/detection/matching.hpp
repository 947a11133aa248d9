// Matching a whole scene.
#pragma once

#include "base/buffer.hpp"
#include "detection/matcher.hpp"
#include "detection/ranking.hpp"
#include "detection/scene.hpp"

namespace boxscore::detection {

struct Matches {
  Buffer<Ranked> ranked;  // Every detection that took part: by class, then score, image and row.
  Buffer<int64_t> starts;
  Findings findings;
};

Matches match_scene(const Scene& scene, const Selection& selection, const Geometry& geometry,
                    const Rules& rules, bool keep_pairs);

struct Overlap {
  uint32_t detection, object;
  double overlap;
};

// Each detection and object of one group that overlap by at least `least`: by image, then class,
// then falling score, then the object's category and row.
Buffer<Overlap> find_overlaps(const Scene& scene, const Selection& selection,
                              const Geometry& geometry, double least);

}  // namespace boxscore::detection

// The false positives of whole curves. Curve counts stop at the last true positive.
#pragma once

#include <optional>

#include "base/buffer.hpp"
#include "detection/curve_counts.hpp"

namespace boxscore::detection {

// Returns the totals as [class][criterion] or, with resamples, as [class][criterion][resample].
// `max_detections` is the limit on the detections of a class in an image.
Buffer<int64_t> count_false_positives(const Ranking& ranking, int64_t max_detections,
                                      const std::optional<Resamples>& resamples);

}  // namespace boxscore::detection

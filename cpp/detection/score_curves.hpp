// Precision and true positives as functions of the score threshold.
#pragma once

#include <span>

#include "base/buffer.hpp"
#include "detection/ranking.hpp"

namespace boxscore::detection {

// Both are laid out as [class][score threshold].
struct ScoreCurves {
  Buffer<double> precision, true_positives;
};

// Samples each class's curves under the first criterion, at the falling `thresholds`. Between two
// scores they are interpolated linearly. Above the best score precision is 1, unless the class has
// no detection at all. If `is_kept` is not empty, it says which of the ranked detections count.
ScoreCurves sample_score_curves(const Ranking& ranking, std::span<const double> thresholds,
                                std::span<const bool> is_kept);

}  // namespace boxscore::detection

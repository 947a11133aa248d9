#include "detection/score_curves.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"

namespace boxscore::detection {
namespace {

// The counts of a class's detections, down to one with this score.
struct Cutoff {
  double precision() const { return true_positives / detections; }

  double score = 0, true_positives = 0, detections = 0;
};

// No line can be drawn to an infinite score, so a far one stands for it. NaN ranks last.
double finite_score(double score) {
  constexpr double kFar = 1e30;
  return std::isnan(score) ? -kFar : std::clamp(score, -kFar, kFar);
}

MatchStatus first_status(const Ranking& ranking, const RankedDetection& detection) {
  if (detection.outcome != Matcher::kNoOutcome) {
    const size_t words = ranking.criteria.words(), first = 2 * words * detection.outcome;
    if (first < ranking.outcomes.size()) {
      if ((ranking.outcomes[first] & 1U) != 0) return MatchStatus::true_positive;
      if ((ranking.outcomes[first + words] & 1U) != 0) return MatchStatus::ignored;
    }
  }
  return (detection.ranges & 1U) != 0 ? MatchStatus::false_positive : MatchStatus::ignored;
}

void sample_class(const Ranking& ranking, size_t k, std::span<const double> thresholds,
                  std::span<const bool> is_kept, double* precision, double* true_positives) {
  size_t sampled = 0;
  Cutoff above;
  for (int64_t index = ranking.starts[k]; index < ranking.starts[k + 1]; ++index) {
    if (!is_kept.empty() && !is_kept[index]) continue;
    const RankedDetection& detection = ranking.detections[index];
    const MatchStatus status = first_status(ranking, detection);
    if (status == MatchStatus::ignored) continue;
    const Cutoff below{finite_score(detection.score),
                       above.true_positives + (status == MatchStatus::true_positive ? 1 : 0),
                       above.detections + 1};
    for (; sampled < thresholds.size() && thresholds[sampled] > below.score; ++sampled) {
      const auto between = [&](double from, double to) {
        return from +
               (to - from) / (above.score - below.score) * (above.score - thresholds[sampled]);
      };
      const bool is_above_all = above.detections == 0;
      precision[sampled] = is_above_all ? 1 : between(above.precision(), below.precision());
      true_positives[sampled] =
          is_above_all ? 0 : between(above.true_positives, below.true_positives);
    }
    above = below;
  }
  for (; sampled < thresholds.size(); ++sampled) {
    precision[sampled] = above.detections == 0 ? 0 : above.precision();
    true_positives[sampled] = above.true_positives;
  }
}

}  // namespace

ScoreCurves sample_score_curves(const Ranking& ranking, std::span<const double> thresholds,
                                std::span<const bool> is_kept) {
  const size_t size = (ranking.starts.size() - 1) * thresholds.size();
  ScoreCurves curves{Buffer<double>(size), Buffer<double>(size)};
  const size_t workers = workers_for(ranking.detections.size(), kDetectionsPerThread);
  for_each_class(ranking.starts, workers, [&](size_t k, size_t /*worker*/) {
    const size_t first = k * thresholds.size();
    sample_class(ranking, k, thresholds, is_kept, curves.precision.data() + first,
                 curves.true_positives.data() + first);
  });
  return curves;
}

}  // namespace boxscore::detection

#include "detection/ranking.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/parallel.hpp"

namespace boxscore::detection {

static uint64_t key_of(const RankedDetection& detection) { return ranking_key(detection.score); }

void for_each_class(std::span<const int64_t> starts, size_t workers,
                    const std::function<void(size_t, size_t)>& run) {
  std::vector<size_t> classes(starts.size() - 1);
  std::iota(classes.begin(), classes.end(), 0);
  const auto size = [&](size_t k) { return starts[k + 1] - starts[k]; };
  std::sort(classes.begin(), classes.end(), [&](size_t a, size_t b) { return size(a) > size(b); });
  parallel_for(classes.size(), workers,
               [&](size_t task, size_t worker) { run(classes[task], worker); });
}

void rank_classes(std::span<RankedDetection> detections, std::span<const int64_t> starts) {
  std::vector<Sorter<RankedDetection>> sorters(
      workers_for(detections.size(), kDetectionsPerThread));
  for_each_class(starts, sorters.size(), [&](size_t k, size_t worker) {
    sorters[worker].sort(detections.subspan(starts[k], starts[k + 1] - starts[k]));
  });
}

Buffer<int64_t> order_by_score(std::span<const double> scores) {
  Buffer<Keyed> scored(scores.size());
  for (size_t row = 0; row < scores.size(); ++row)
    scored[row] = {ranking_key(scores[row]), static_cast<uint32_t>(row)};
  Sorter<Keyed>().sort(scored);
  Buffer<int64_t> rows(scores.size());
  std::transform(scored.begin(), scored.end(), rows.begin(),
                 [](const Keyed& item) { return item.index; });
  return rows;
}

Buffer<MatchStatus> match_status(const Ranking& ranking, size_t threshold, size_t rows) {
  const size_t words = ranking.criteria.words(), outcomes = ranking.outcome_count();
  const auto is_set = [&](size_t word) {
    return (ranking.outcomes[word + threshold / 64] >> threshold % 64 & 1U) != 0;
  };
  // For each outcome, the status of a detection outside the area range and of one inside it. The
  // last entry is for detections without an outcome.
  std::vector by_outcome(outcomes + 1,
                         std::array{MatchStatus::ignored, MatchStatus::false_positive});
  for (size_t outcome = 0; outcome < outcomes; ++outcome) {
    if (is_set(2 * words * outcome)) by_outcome[outcome].fill(MatchStatus::true_positive);
    if (is_set(2 * words * outcome + words)) by_outcome[outcome].fill(MatchStatus::ignored);
  }
  Buffer<MatchStatus> status(rows, MatchStatus::ignored);
  for (const RankedDetection& detection : ranking.detections) {
    status.at(detection.detection) =
        by_outcome[std::min<size_t>(detection.outcome, outcomes)][detection.ranges & 1U];
  }
  return status;
}

}  // namespace boxscore::detection

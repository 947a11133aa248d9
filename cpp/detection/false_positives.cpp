#include "detection/false_positives.hpp"

#include <bit>
#include <vector>

#include "base/parallel.hpp"

namespace boxscore::detection {
namespace {

// A detection is a false positive in each of its area ranges, at each threshold where it has no
// match. So this counts the detections of each range, and takes the matched ones away.
template <size_t kDatasets, class Weights>
void count_class(const Ranking& ranking, size_t k, int64_t max_detections, const Weights& weights,
                 int64_t* totals) {
  const Criteria criteria = ranking.criteria;
  const size_t words = criteria.words(), outcomes = ranking.outcome_count();
  std::vector<std::array<int64_t, kDatasets>> in_range(kMaxRanges), matched(64 * words);
  for (int64_t index = ranking.starts[k]; index < ranking.starts[k + 1]; ++index) {
    const RankedDetection& detection = ranking.detections[index];
    if (detection.rank >= max_detections) continue;
    const std::array<uint32_t, kDatasets> weight = weights(index);
    const auto add_to = [&](std::array<int64_t, kDatasets>& counts) {
      for (size_t d = 0; d < kDatasets; ++d) counts[d] += weight[d];
    };
    for (uint32_t ranges = detection.ranges; ranges != 0; ranges &= ranges - 1) {
      add_to(in_range[std::countr_zero(ranges)]);
    }
    if (detection.outcome >= outcomes) continue;
    const uint64_t* outcome = &ranking.outcomes[2 * words * detection.outcome];
    for (size_t word = 0; word < words; ++word) {
      for (uint64_t bits = outcome[word] | outcome[words + word]; bits != 0; bits &= bits - 1) {
        const size_t criterion = 64 * word + std::countr_zero(bits);
        const size_t range = criterion / criteria.thresholds;
        if (range < criteria.ranges && (detection.ranges >> range & 1U) != 0) {
          add_to(matched[criterion]);
        }
      }
    }
  }
  for (size_t criterion = 0; criterion < criteria.count(); ++criterion) {
    for (size_t d = 0; d < kDatasets; ++d) {
      *totals++ = in_range[criterion / criteria.thresholds][d] - matched[criterion][d];
    }
  }
}

}  // namespace

Buffer<int64_t> count_false_positives(const Ranking& ranking, int64_t max_detections,
                                      const std::optional<Resamples>& resamples) {
  const size_t curves_per_class = ranking.criteria.count() * (resamples ? kResamples : 1);
  Buffer<int64_t> totals((ranking.starts.size() - 1) * curves_per_class);
  const size_t workers = workers_for(ranking.detections.size(), kDetectionsPerThread);
  for_each_class(ranking.starts, workers, [&](size_t k, size_t /*worker*/) {
    int64_t* out = totals.data() + k * curves_per_class;
    if (resamples) {
      const auto weights = [&](size_t i) { return resamples->weights[resamples->groups[i]]; };
      count_class<kResamples>(ranking, k, max_detections, weights, out);
    } else {
      const auto once = [](size_t /*index*/) { return std::array<uint32_t, 1>{1}; };
      count_class<1>(ranking, k, max_detections, once, out);
    }
  });
  return totals;
}

}  // namespace boxscore::detection

#include "detection/ranking.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/parallel.hpp"

namespace boxscore::detection {

static uint64_t key_of(const RankedDetection& detection) { return ranking_key(detection.score); }

namespace {

// Divides the keys into bands that hold about equally many of some detections.
class ScoreBands {
 public:
  static constexpr size_t kCount = 64;

  explicit ScoreBands(std::span<const RankedDetection> detections) {
    constexpr size_t kSamplesPerBand = 8;
    std::array<uint64_t, kCount * kSamplesPerBand> sample{};
    // Steps of the golden ratio do not fall into the rhythm of images with equally many detections.
    for (size_t i = 0; i < sample.size(); ++i) {
      const uint64_t fraction = static_cast<uint32_t>(i * 0x9e3779b9);
      sample[i] = key_of(detections[fraction * detections.size() >> 32]);
    }
    std::sort(sample.begin(), sample.end());
    for (size_t band = 0; band < kCount; ++band) first_keys_[band] = sample[band * kSamplesPerBand];
  }

  size_t of(const RankedDetection& detection) const {
    const uint64_t key = key_of(detection);
    size_t band = 0;
    for (size_t step = kCount / 2; step > 0; step /= 2)
      band += step * (first_keys_[band + step] <= key);
    return band;
  }

 private:
  std::array<uint64_t, kCount> first_keys_{};
};

// Sorts one class on all threads. They move slices of it into bands of scores, and then sort those.
void rank_in_bands(std::span<RankedDetection> detections,
                   std::span<Sorter<RankedDetection>> sorters) {
  const ScoreBands bands(detections);
  const size_t size = detections.size(), slice = size / sorters.size() + 1;
  Buffer<uint8_t> band_of(size);
  std::vector<std::array<size_t, ScoreBands::kCount>> next(sorters.size());  // By slice and band.
  parallel_blocks(size, slice, sorters.size(), [&](size_t begin, size_t end, size_t /*worker*/) {
    auto& counts = next[begin / slice];
    for (size_t i = begin; i < end; ++i) ++counts[band_of[i] = bands.of(detections[i])];
  });

  std::array<size_t, ScoreBands::kCount + 1> starts{};
  for (size_t band = 0, total = 0; band < ScoreBands::kCount; starts[++band] = total) {
    for (auto& slots : next) total += std::exchange(slots[band], total);
  }

  Buffer<RankedDetection> by_band(size);
  parallel_blocks(size, slice, sorters.size(), [&](size_t begin, size_t end, size_t /*worker*/) {
    auto& slots = next[begin / slice];
    for (size_t i = begin; i < end; ++i) by_band[slots[band_of[i]]++] = detections[i];
  });
  parallel_for(ScoreBands::kCount, sorters.size(), [&](size_t band, size_t worker) {
    const std::span sorted = detections.subspan(starts[band], starts[band + 1] - starts[band]);
    std::copy_n(by_band.data() + starts[band], sorted.size(), sorted.data());
    sorters[worker].sort(sorted);
  });
}

}  // namespace

std::vector<size_t> largest_first(std::span<const int64_t> starts) {
  std::vector<size_t> classes(starts.size() - 1);
  std::iota(classes.begin(), classes.end(), 0);
  const auto size = [&](size_t k) { return starts[k + 1] - starts[k]; };
  std::sort(classes.begin(), classes.end(), [&](size_t a, size_t b) { return size(a) > size(b); });
  return classes;
}

void for_each_class(std::span<const int64_t> starts, size_t workers,
                    const std::function<void(size_t, size_t)>& run) {
  const std::vector<size_t> classes = largest_first(starts);
  parallel_for(classes.size(), workers,
               [&](size_t task, size_t worker) { run(classes[task], worker); });
}

void rank_classes(std::span<RankedDetection> detections, std::span<const int64_t> starts) {
  std::vector<Sorter<RankedDetection>> sorters(
      workers_for(detections.size(), kDetectionsPerThread));
  // A class that is well over one thread's share would keep the others waiting.
  const size_t most_for_one =
      std::max(3 * detections.size() / (2 * sorters.size()), 5 * kDetectionsPerThread);
  const auto of_class = [&](size_t k) {
    return detections.subspan(starts[k], starts[k + 1] - starts[k]);
  };
  for (size_t k = 0; k + 1 < starts.size(); ++k) {
    if (of_class(k).size() > most_for_one) rank_in_bands(of_class(k), sorters);
  }
  for_each_class(starts, sorters.size(), [&](size_t k, size_t worker) {
    if (of_class(k).size() <= most_for_one) sorters[worker].sort(of_class(k));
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

Buffer<MatchStatus> match_status(const Ranking& ranking, size_t criterion, size_t rows) {
  const size_t words = ranking.criteria.words(), outcomes = ranking.outcome_count();
  const auto is_set = [&](size_t word) {
    return (ranking.outcomes[word + criterion / 64] >> criterion % 64 & 1U) != 0;
  };
  const size_t range = criterion / ranking.criteria.thresholds;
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
        by_outcome[std::min<size_t>(detection.outcome, outcomes)][detection.ranges >> range & 1U];
  }
  return status;
}

}  // namespace boxscore::detection

// Most detections match nothing and only add to a running count of false positives. So one pass
// picks out the matched ones, with that count, and each criterion then visits just those.
//
// The loops that filter write every element and advance only past those to keep. That avoids
// branches on match outcomes, which the CPU cannot predict.
#include "detection/curve_counts.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "base/parallel.hpp"

namespace boxscore::detection {
namespace {

struct ClassCurves {
  Buffer<Point> corners;
  Buffer<double> scores;
};

// A number of detections in each of several datasets: the original alone, or its resamples.
template <size_t kDatasets>
struct Count {
  // `flag` is 0 or 1.
  void add_if(uint32_t flag, Count more) {
    for (size_t d = 0; d < kDatasets; ++d) in[d] += more.in[d] & -flag;
  }

  std::array<uint32_t, kDatasets> in;
};

// These two give the weight of the detection at an index of the ranking.
struct UnitWeights {
  static constexpr size_t kDatasets = 1;
  Count<kDatasets> operator()(size_t /*index*/) const { return {1}; }
};

struct ResampleWeights {
  static constexpr size_t kDatasets = kResamples;
  Count<kDatasets> operator()(size_t index) const {
    return {resamples.weights[resamples.groups[index]]};
  }

  Resamples resamples;
};

// Counts the curves of one class after another. Keep one for each thread.
template <class Weights>
class CurveCounter {
 public:
  static constexpr size_t kDatasets = Weights::kDatasets;

  CurveCounter(const Ranking& ranking, const Weights& weights,
               std::span<const int64_t> max_detections, bool with_scores)
      : ranking_(ranking),
        weights_(weights),
        criteria_(ranking.criteria),
        limits_(max_detections),
        with_scores_(with_scores) {}

  // Writes class k's part of `counts`, and appends its corners and scores to `curves`.
  void count(size_t k, CurveCounts& counts, ClassCurves& curves) {
    const size_t curves_per_class = criteria_.count() * kDatasets;
    first_ = ranking_.starts[k];
    detections_ = ranking_.detections.subspan(first_, ranking_.starts[k + 1] - first_);
    find_detections_with_outcomes();
    keep_matched();
    count_true_positives(counts.true_positives.data() + k * limits_.size() * curves_per_class);

    int64_t* length = counts.lengths.data() + k * curves_per_class;
    for (size_t range = 0; range < criteria_.ranges; ++range) {
      find_events(range);
      for (size_t threshold = 0; threshold < criteria_.thresholds; ++threshold) {
        const size_t steps = trace_curve(criteria_.index(range, threshold));
        for (size_t dataset = 0; dataset < kDatasets; ++dataset) {
          *length++ = append_corners(steps, dataset, curves);
        }
        if (with_scores_) append_scores(steps, curves);
      }
    }
  }

 private:
  using Counts = Count<kDatasets>;

  // What the running count of false positives needs to know of a detection.
  struct Entry {
    uint32_t ranges;           // None if the detection is beyond the limit.
    uint32_t outcomes_before;  // How many detections before it have an outcome.
  };

  struct Matched {
    uint32_t index;            // In the class.
    uint32_t outcomes_before;  // As in its Entry.
  };

  // A detection that, in one area range, is not simply a false positive at every threshold.
  struct Event {
    const uint64_t* outcome;
    uint32_t index;
    uint32_t is_in_range;    // Whether its own area is in the range.
    Counts in_range_so_far;  // How many detections are, up to and including this one.
  };

  // The counts just after a true positive.
  struct Step {
    Counts true_positives, false_positives;
    uint32_t index;
  };

  const uint64_t* outcome_of(const RankedDetection& detection) const {
    return ranking_.outcomes.data() + size_t{detection.outcome} * 2 * criteria_.words();
  }

  void find_detections_with_outcomes() {
    const size_t outcomes = ranking_.outcome_count();
    const int64_t limit = limits_.back();
    matched_.resize(detections_.size());
    entries_.resize(detections_.size());
    uint32_t kept = 0;
    for (size_t index = 0; index < detections_.size(); ++index) {
      const RankedDetection& detection = detections_[index];
      const uint32_t is_within_limit = detection.rank < limit ? 1 : 0;
      entries_[index] = {detection.ranges * is_within_limit, kept};
      matched_[kept] = {static_cast<uint32_t>(index), kept};
      kept += detection.outcome < outcomes ? is_within_limit : 0;
    }
    matched_.resize(kept);
    in_range_so_far_.resize(kept);
  }

  // Most detections that overlap an object lose it to a higher score under every criterion.
  void keep_matched() {
    size_t kept = 0;
    for (const Matched matched : matched_) {
      const uint64_t* outcome = outcome_of(detections_[matched.index]);
      uint64_t criteria = 0;
      for (size_t word = 0; word < criteria_.words(); ++word) {
        criteria |= outcome[word] | outcome[criteria_.words() + word];
      }
      matched_[kept] = matched;
      kept += criteria != 0 ? 1 : 0;
    }
    matched_.resize(kept);
    // Detections after the last match lie beyond the end of every curve.
    entries_.resize(kept == 0 ? 0 : matched_.back().index + 1);
  }

  // Each is counted under the smallest limit that admits it, and then the limits are summed up.
  void count_true_positives(int64_t* out) {
    totals_.assign(limits_.size() * criteria_.count(), Counts{});
    for (const Matched matched : matched_) {
      const RankedDetection& detection = detections_[matched.index];
      const Counts weight = weights_(first_ + matched.index);
      Counts* row = totals_.data();
      for (const int64_t limit : limits_) row += limit <= detection.rank ? criteria_.count() : 0;
      for (size_t word = 0; word < criteria_.words(); ++word) {
        for (uint64_t bits = outcome_of(detection)[word]; bits != 0; bits &= bits - 1) {
          row[64 * word + std::countr_zero(bits)].add_if(1, weight);
        }
      }
    }
    for (size_t i = 0; i < totals_.size(); ++i) {
      if (i >= criteria_.count()) totals_[i].add_if(1, totals_[i - criteria_.count()]);
      out = std::copy(totals_[i].in.begin(), totals_[i].in.end(), out);
    }
  }

  void find_events(size_t range) {
    Counts in_range{};
    for (size_t index = 0; index < entries_.size(); ++index) {
      const auto [ranges, outcomes_before] = entries_[index];
      in_range.add_if(ranges >> range & 1U, weights_(first_ + index));
      in_range_so_far_[outcomes_before] = in_range;
    }

    const size_t words = criteria_.words();
    range_mask_.assign(words, 0);
    for (size_t threshold = 0; threshold < criteria_.thresholds; ++threshold) {
      const size_t criterion = criteria_.index(range, threshold);
      range_mask_[criterion / 64] |= uint64_t{1} << criterion % 64;
    }
    events_.resize(matched_.size());
    size_t kept = 0;
    for (const auto [index, outcomes_before] : matched_) {
      const RankedDetection& detection = detections_[index];
      const uint64_t* outcome = outcome_of(detection);
      const uint32_t is_in_range = detection.ranges >> range & 1U;
      // A match with an ignored object matters only if it prevents a false positive.
      uint64_t criteria = 0;
      for (size_t word = 0; word < words; ++word) {
        criteria |= (outcome[word] | outcome[words + word] * is_in_range) & range_mask_[word];
      }
      events_[kept] = {outcome, index, is_in_range, in_range_so_far_[outcomes_before]};
      kept += criteria != 0 ? 1 : 0;
    }
    events_.resize(kept);
  }

  // Writes a step for each true positive of a criterion, from `steps_[1]` on. Returns their number.
  size_t trace_curve(size_t criterion) {
    steps_.resize(events_.size() + 1);
    steps_[0] = {};
    const size_t true_word = criterion / 64, ignored_word = criteria_.words() + true_word;
    const size_t bit = criterion % 64;
    size_t steps = 0;
    Counts true_positives{}, matched_in_range{};
    for (const Event& event : events_) {
      const auto is_true = static_cast<uint32_t>(event.outcome[true_word] >> bit & 1U);
      const auto is_ignored = static_cast<uint32_t>(event.outcome[ignored_word] >> bit & 1U);
      const Counts weight = weights_(first_ + event.index);
      true_positives.add_if(is_true, weight);
      matched_in_range.add_if((is_true | is_ignored) & event.is_in_range, weight);
      Counts false_positives = event.in_range_so_far;
      for (size_t d = 0; d < kDatasets; ++d) false_positives.in[d] -= matched_in_range.in[d];
      steps_[steps + 1] = {true_positives, false_positives, event.index};
      steps += is_true;
    }
    return steps;
  }

  // Returns the number of corners.
  int64_t append_corners(size_t steps, size_t dataset, ClassCurves& curves) {
    if (steps == 0) return 0;
    const auto point_at = [&](size_t i) {
      return Point{steps_[i].true_positives.in[dataset], steps_[i].false_positives.in[dataset]};
    };
    const std::span<const Point> corners = envelope_corners(steps, point_at, corners_);
    extend(curves.corners, corners);
    return std::ssize(corners);
  }

  void append_scores(size_t steps, ClassCurves& curves) const {
    const auto is_within_limit = [&](const RankedDetection& detection) {
      return detection.rank < limits_.back();
    };
    const auto best = std::find_if(detections_.begin(), detections_.end(), is_within_limit);
    const size_t size = curves.scores.size();
    curves.scores.resize(size + 1 + steps);
    curves.scores[size] = best == detections_.end() ? 0 : best->score;
    for (size_t i = 1; i <= steps; ++i)
      curves.scores[size + i] = detections_[steps_[i].index].score;
  }

  const Ranking& ranking_;
  const Weights weights_;
  const Criteria criteria_;
  const std::span<const int64_t> limits_;
  const bool with_scores_;

  size_t first_ = 0;  // Where the class starts in the ranking.
  std::span<const RankedDetection> detections_;
  Buffer<Matched> matched_;
  Buffer<Entry> entries_;
  Buffer<Counts> totals_, in_range_so_far_;
  Buffer<uint64_t> range_mask_;
  Buffer<Event> events_;
  Buffer<Step> steps_;
  Buffer<Point> corners_;
};

template <class Weights>
CurveCounts count_classes(const Ranking& ranking, const Weights& weights,
                          std::span<const int64_t> max_detections, bool with_scores) {
  const size_t classes = ranking.starts.size() - 1;
  CurveCounts counts;
  counts.lengths.resize(classes * ranking.criteria.count() * Weights::kDatasets);
  counts.true_positives.resize(max_detections.size() * counts.lengths.size());

  const size_t workers = workers_for(ranking.detections.size(), kDetectionsPerThread);
  std::vector counters(workers, CurveCounter(ranking, weights, max_detections, with_scores));
  std::vector<ClassCurves> curves(classes);
  for_each_class(ranking.starts, workers,
                 [&](size_t k, size_t worker) { counters[worker].count(k, counts, curves[k]); });
  counts.corners = concatenate(curves, &ClassCurves::corners);
  counts.scores = concatenate(curves, &ClassCurves::scores);
  return counts;
}

}  // namespace

CurveCounts count_curves(const Ranking& ranking, std::span<const int64_t> max_detections,
                         bool with_scores) {
  return count_classes(ranking, UnitWeights{}, max_detections, with_scores);
}

CurveCounts count_resampled_curves(const Ranking& ranking, std::span<const int64_t> max_detections,
                                   const Resamples& resamples) {
  return count_classes(ranking, ResampleWeights{resamples}, max_detections, false);
}

}  // namespace boxscore::detection

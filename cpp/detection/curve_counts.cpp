// Most detections match nothing and only add to a running count of false positives. So one pass
// picks out the matched ones, with that count, and each criterion then visits just those.
//
// The loops that filter write every element and advance only past those to keep. That avoids
// branches on match outcomes, which the CPU cannot predict.
#include "detection/curve_counts.hpp"

#include <algorithm>
#include <vector>

#include "base/parallel.hpp"

namespace boxscore::detection {
namespace {

// The curves of one class in one area range.
struct RangeCurves {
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

// Counts the curves of one class and area range after another. Keep one for each thread; the
// alignment keeps them out of each other's cache lines.
template <class Weights>
class alignas(128) CurveCounter {
 public:
  static constexpr size_t kDatasets = Weights::kDatasets;

  CurveCounter(const Ranking& ranking, const Weights& weights,
               std::span<const int64_t> max_detections, bool with_scores)
      : ranking_(ranking),
        weights_(weights),
        criteria_(ranking.criteria),
        limits_(max_detections),
        with_scores_(with_scores) {}

  // Writes the part of `counts` for class k in one area range, and returns its corners and scores.
  RangeCurves count(size_t k, size_t range, CurveCounts& counts) {
    first_ = ranking_.starts[k];
    detections_ = ranking_.detections.subspan(first_, ranking_.starts[k + 1] - first_);
    curves_.corners.clear();
    curves_.scores.clear();
    find_matched(range);
    const size_t end = criteria_.index(range + 1, 0);
    for (size_t criterion = criteria_.index(range, 0); criterion < end; ++criterion) {
      if (criterion == criteria_.index(range, 0) || criterion % 64 == 0)
        find_events(criterion, end);
      const size_t steps = trace_curve(criterion % 64);
      for (size_t limit = 0; limit < limits_.size(); ++limit) {
        const size_t at = (k * limits_.size() + limit) * criteria_.count() + criterion;
        std::ranges::copy(true_positives_within(limits_[limit], steps).in,
                          &counts.true_positives[at * kDatasets]);
      }
      int64_t* lengths = &counts.lengths[(k * criteria_.count() + criterion) * kDatasets];
      for (size_t dataset = 0; dataset < kDatasets; ++dataset) {
        lengths[dataset] = append_corners(steps, dataset);
      }
      if (with_scores_) append_scores(steps);
    }
    return curves_;
  }

 private:
  using Counts = Count<kDatasets>;

  // A detection that has an outcome.
  struct Matched {
    uint32_t index;          // In the class.
    uint32_t is_in_range;    // Whether its own area is in the range.
    Counts in_range_so_far;  // How many detections are, up to and including this one.
  };

  // A detection that is not simply a false positive under all the criteria of one word.
  struct Event {
    uint64_t is_true, is_matched_in_range;  // With a bit for each criterion.
    uint32_t index, rank;
    Counts in_range_so_far;
  };

  // The counts just after a true positive.
  struct Step {
    Counts true_positives, false_positives;
    uint32_t index, rank;
  };

  void find_matched(size_t range) {
    const size_t outcomes = ranking_.outcome_count();
    const int64_t limit = limits_.back();
    matched_.resize(detections_.size());
    Matched* next = matched_.data();
    Counts in_range{};
    uint32_t index = 0;
    for (const RankedDetection& detection : detections_) {
      const uint32_t is_within_limit = detection.rank < limit ? 1 : 0;
      const uint32_t is_in_range = detection.ranges >> range & is_within_limit;
      in_range.add_if(is_in_range, weights_(first_ + index));
      *next = {index++, is_in_range, in_range};
      next += is_within_limit & static_cast<uint32_t>(detection.outcome < outcomes);
    }
    matched_.resize(next - matched_.data());
  }

  // Finds the events of the criteria [first, end) that share a word with the first.
  void find_events(size_t first, size_t end) {
    const size_t words = criteria_.words(), word = first / 64;
    const uint64_t chosen = UINT64_MAX >> (64 - std::min<size_t>(end - first, 64)) << first % 64;
    events_.resize(matched_.size());
    Event* next = events_.data();
    for (const auto& [index, is_in_range, in_range_so_far] : matched_) {
      const RankedDetection& detection = detections_[index];
      const uint64_t* outcome = ranking_.outcomes.data() + size_t{detection.outcome} * 2 * words;
      // A match with an ignored object matters only if it prevents a false positive.
      const uint64_t is_true = outcome[word];
      const uint64_t is_matched_in_range = (is_true | outcome[words + word]) * is_in_range;
      *next = {is_true, is_matched_in_range, index, detection.rank, in_range_so_far};
      next += ((is_true | is_matched_in_range) & chosen) != 0 ? 1 : 0;
    }
    events_.resize(next - events_.data());
  }

  // Writes a step for each true positive of a criterion, from `steps_[1]` on. Returns their number.
  size_t trace_curve(size_t bit) {
    steps_.resize(events_.size() + 1);
    steps_[0] = {};
    Step* next = steps_.data() + 1;
    Counts true_positives{}, matched_in_range{};
    for (const Event& event : events_) {
      const auto is_true = static_cast<uint32_t>(event.is_true >> bit & 1U);
      const Counts weight = weights_(first_ + event.index);
      true_positives.add_if(is_true, weight);
      matched_in_range.add_if(event.is_matched_in_range >> bit & 1U, weight);
      Counts false_positives = event.in_range_so_far;
      for (size_t d = 0; d < kDatasets; ++d) false_positives.in[d] -= matched_in_range.in[d];
      *next = {true_positives, false_positives, event.index, event.rank};
      next += is_true;
    }
    return next - steps_.data() - 1;
  }

  Counts true_positives_within(int64_t limit, size_t steps) const {
    if (limit >= limits_.back()) return steps_[steps].true_positives;
    Counts total{};
    for (const Step& step : std::span(steps_).subspan(1, steps)) {
      total.add_if(step.rank < limit ? 1 : 0, weights_(first_ + step.index));
    }
    return total;
  }

  // Returns the number of corners.
  int64_t append_corners(size_t steps, size_t dataset) {
    if (steps == 0) return 0;
    const auto point_at = [&](size_t i) {
      return Point{steps_[i].true_positives.in[dataset], steps_[i].false_positives.in[dataset]};
    };
    const std::span<const Point> corners = envelope_corners(steps, point_at, corners_);
    extend(curves_.corners, corners);
    return std::ssize(corners);
  }

  void append_scores(size_t steps) {
    const auto is_within_limit = [&](const RankedDetection& detection) {
      return detection.rank < limits_.back();
    };
    const auto best = std::find_if(detections_.begin(), detections_.end(), is_within_limit);
    const size_t size = curves_.scores.size();
    curves_.scores.resize(size + 1 + steps);
    curves_.scores[size] = best == detections_.end() ? 0 : best->score;
    for (size_t i = 1; i <= steps; ++i)
      curves_.scores[size + i] = detections_[steps_[i].index].score;
  }

  const Ranking& ranking_;
  const Weights weights_;
  const Criteria criteria_;
  const std::span<const int64_t> limits_;
  const bool with_scores_;

  size_t first_ = 0;  // Where the class starts in the ranking.
  std::span<const RankedDetection> detections_;
  Buffer<Matched> matched_;
  Buffer<Event> events_;
  Buffer<Step> steps_;
  Buffer<Point> corners_;
  RangeCurves curves_;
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
  const size_t ranges = ranking.criteria.ranges;
  const std::vector<size_t> order = largest_first(ranking.starts);
  std::vector<RangeCurves> curves(classes * ranges);
  parallel_for(curves.size(), workers, [&](size_t task, size_t worker) {
    const size_t k = order[task / ranges], range = task % ranges;
    curves[k * ranges + range] = counters[worker].count(k, range, counts);
  });
  counts.corners = concatenate(curves, &RangeCurves::corners);
  counts.scores = concatenate(curves, &RangeCurves::scores);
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

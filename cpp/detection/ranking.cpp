#include "detection/ranking.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "detection/sorting.hpp"
#include "parallel.hpp"

namespace boxscore::detection {
namespace {

constexpr size_t kDetectionsPerThread = 10'000;

// Calls `run(class, worker)` for each class, the largest first so that threads finish together.
template <class Run>
void for_each_class(std::span<const int64_t> starts, size_t workers, const Run& run) {
  std::vector<size_t> classes(starts.size() - 1);
  std::iota(classes.begin(), classes.end(), 0);
  const auto size = [&](size_t k) { return starts[k + 1] - starts[k]; };
  std::sort(classes.begin(), classes.end(), [&](size_t a, size_t b) { return size(a) > size(b); });
  parallel_for(classes.size(), workers,
               [&](size_t task, size_t worker) { run(classes[task], worker); });
}

struct ClassCurves {
  Buffer<Point> points;
  Buffer<double> scores;
};

// Most detections match nothing and only add to a running count of false positives. So one pass
// picks out the others, with that count, and each lane then visits just those.
class CurveCounter {
 public:
  CurveCounter(const Ranking& ranking, std::span<const int64_t> caps, bool every_point)
      : ranking_(ranking), lanes_(ranking.lanes), caps_(caps), every_point_(every_point) {}

  void count(size_t k, Counts& counts, ClassCurves& curves) {
    const auto detections = ranking_.detections.subspan(
        ranking_.starts[k], ranking_.starts[k + 1] - ranking_.starts[k]);
    find_matched(detections);
    count_hits(detections, counts.hits.data() + k * caps_.size() * lanes_.count());
    for (size_t range = 0; range < lanes_.ranges; ++range) {
      find_events(detections, range);
      for (size_t threshold = 0; threshold < lanes_.thresholds; ++threshold) {
        const size_t lane = lanes_.index(range, threshold);
        counts.lengths[k * lanes_.count() + lane] = static_cast<int64_t>(trace(lane, curves));
      }
    }
  }

 private:
  struct Event {
    const uint64_t* outcome;
    double score;
    int32_t in_range;  // Whether it would be a false positive if it matched nothing,
    int32_t so_far;    // and how many would be, down to and including it.
  };

  const uint64_t* outcome_of(const Ranked& detection) const {
    return ranking_.outcomes.data() + size_t{detection.outcome} * 2 * lanes_.words();
  }

  void find_matched(std::span<const Ranked> detections) {
    const size_t outcomes = ranking_.outcomes.size() / (2 * lanes_.words());
    const int64_t cap = caps_.back();
    matched_.resize(detections.size());
    ranges_.resize(detections.size());
    size_t found = 0;
    for (size_t place = 0; place < detections.size(); ++place) {
      const Ranked& detection = detections[place];
      const uint32_t takes_part = detection.rank < cap ? 1 : 0;
      ranges_[place] = detection.ranges * takes_part;
      matched_[found] = place;
      found += detection.outcome < outcomes ? takes_part : 0;
    }
    matched_.resize(found);
  }

  void count_hits(std::span<const Ranked> detections, int64_t* hits) const {
    std::fill_n(hits, caps_.size() * lanes_.count(), 0);
    for (const uint32_t place : matched_) {
      const Ranked& detection = detections[place];
      int64_t* row = hits;
      for (const int64_t cap : caps_) row += cap <= detection.rank ? lanes_.count() : 0;
      for (size_t word = 0; word < lanes_.words(); ++word) {
        for (uint64_t lanes = outcome_of(detection)[word]; lanes != 0; lanes &= lanes - 1) {
          ++row[64 * word + std::countr_zero(lanes)];
        }
      }
    }
    for (size_t i = lanes_.count(); i < caps_.size() * lanes_.count(); ++i) {
      hits[i] += hits[i - lanes_.count()];
    }
  }

  // The matched detections that are true positives in a range, or are saved from being false ones.
  void find_events(std::span<const Ranked> detections, size_t range) {
    so_far_.resize(detections.size());
    int32_t total = 0;
    for (size_t place = 0; place < detections.size(); ++place) {
      total += static_cast<int32_t>(ranges_[place] >> range & 1);
      so_far_[place] = total;
    }

    const size_t words = lanes_.words();
    range_lanes_.assign(words, 0);
    for (size_t lane = lanes_.index(range, 0); lane < lanes_.index(range + 1, 0); ++lane) {
      range_lanes_[lane / 64] |= uint64_t{1} << lane % 64;
    }
    events_.resize(matched_.size());
    size_t found = 0;
    for (const uint32_t place : matched_) {
      const Ranked& detection = detections[place];
      const uint64_t* outcome = outcome_of(detection);
      const uint64_t in_range = detection.ranges >> range & 1;
      uint64_t matters = 0;
      for (size_t word = 0; word < words; ++word) {
        matters |= (outcome[word] | outcome[words + word] * in_range) & range_lanes_[word];
      }
      events_[found] = {outcome, detection.score, static_cast<int32_t>(in_range), so_far_[place]};
      found += matters != 0 ? 1 : 0;
    }
    events_.resize(found);
  }

  // Appends one lane's curve, and returns its length.
  size_t trace(size_t lane, ClassCurves& curves) {
    points_.resize(events_.size() + 1);
    scores_.resize(events_.size() + 1);
    const size_t hit_word = lane / 64, ignored_word = lanes_.words() + hit_word, bit = lane % 64;
    int32_t hits = 0, excused = 0;
    for (const Event& event : events_) {
      const auto is_hit = static_cast<int32_t>(event.outcome[hit_word] >> bit & 1);
      const auto is_ignored = static_cast<int32_t>(event.outcome[ignored_word] >> bit & 1);
      excused += (is_hit | is_ignored) & event.in_range;
      points_[hits] = {hits + 1, event.so_far - excused};
      scores_[hits] = event.score;
      hits += is_hit;
    }
    const size_t length = every_point_ ? hits : keep_ends_of_runs(hits);
    extend(curves.points, {points_.data(), length});
    if (every_point_) extend(curves.scores, {scores_.data(), length});
    return length;
  }

  size_t keep_ends_of_runs(size_t length) {
    points_[length] = {0, -1};
    size_t kept = 0;
    for (size_t i = 0; i < length; ++i) {
      const Point point = points_[i];
      points_[kept] = point;
      kept += point.false_positives != points_[i + 1].false_positives ? 1 : 0;
    }
    return kept;
  }

  const Ranking& ranking_;
  const Lanes lanes_;
  const std::span<const int64_t> caps_;
  const bool every_point_;
  Buffer<uint32_t> matched_, ranges_;
  Buffer<int32_t> so_far_;
  Buffer<uint64_t> range_lanes_;
  Buffer<Event> events_;
  Buffer<Point> points_;
  Buffer<double> scores_;
};

}  // namespace

void rank_classes(std::span<Ranked> detections, std::span<const int64_t> starts) {
  std::vector<ScoreSorter<Ranked>> sorters(workers_for(detections.size(), kDetectionsPerThread));
  for_each_class(starts, sorters.size(), [&](size_t k, size_t worker) {
    sorters[worker].sort(detections.subspan(starts[k], starts[k + 1] - starts[k]));
  });
}

Buffer<int64_t> order_by_score(std::span<const double> scores) {
  Buffer<Scored> scored(scores.size());
  for (size_t row = 0; row < scores.size(); ++row)
    scored[row] = {scores[row], static_cast<uint32_t>(row)};
  ScoreSorter<Scored>().sort(scored);
  Buffer<int64_t> rows(scores.size());
  std::transform(scored.begin(), scored.end(), rows.begin(),
                 [](const Scored& item) { return item.row; });
  return rows;
}

Counts count_ranking(const Ranking& ranking, std::span<const int64_t> caps, bool every_point) {
  const size_t classes = ranking.starts.size() - 1;
  Counts counts;
  counts.hits.resize(classes * caps.size() * ranking.lanes.count());
  counts.lengths.resize(classes * ranking.lanes.count());

  std::vector<ClassCurves> curves(classes);
  std::vector<CurveCounter> counters(workers_for(ranking.detections.size(), kDetectionsPerThread),
                                     CurveCounter(ranking, caps, every_point));
  for_each_class(ranking.starts, counters.size(),
                 [&](size_t k, size_t worker) { counters[worker].count(k, counts, curves[k]); });
  counts.points = concatenate(curves, &ClassCurves::points);
  counts.scores = concatenate(curves, &ClassCurves::scores);
  return counts;
}

}  // namespace boxscore::detection

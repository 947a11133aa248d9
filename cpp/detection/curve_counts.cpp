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

// A number of detections, in each of several versions of the dataset.
template <size_t kVersions>
struct Tally {
  // `flag` is 0 or 1.
  void add_if(uint32_t flag, Tally more) {
    for (size_t v = 0; v < kVersions; ++v) in[v] += more.in[v] & -flag;
  }

  std::array<uint32_t, kVersions> in;
};

// How many copies there are of the detection at a place of the ranking.
struct OneCopy {
  static constexpr size_t kVersions = 1;
  Tally<kVersions> operator()(size_t /*place*/) const { return {1}; }
};

struct CopiesByImage {
  static constexpr size_t kVersions = kResamples;
  Tally<kVersions> operator()(size_t place) const {
    return {resamples.copies[resamples.images[place]]};
  }

  Resamples resamples;
};

// Most detections match nothing and only add to a running count of false positives. So one pass
// picks out the others, with that count, and each lane then visits just those.
template <class Copies>
class CurveCounter {
 public:
  static constexpr size_t kVersions = Copies::kVersions;

  CurveCounter(const Ranking& ranking, const Copies& copies, std::span<const int64_t> caps,
               bool with_scores)
      : ranking_(ranking),
        copies_(copies),
        lanes_(ranking.lanes),
        caps_(caps),
        with_scores_(with_scores) {}

  void count(size_t k, Counts& counts, ClassCurves& curves) {
    const size_t per_class = lanes_.count() * kVersions;
    first_ = ranking_.starts[k];
    detections_ = ranking_.detections.subspan(first_, ranking_.starts[k + 1] - first_);
    find_matched();
    drop_losers();
    count_hits(counts.hits.data() + k * caps_.size() * per_class);
    int64_t* length = counts.lengths.data() + k * per_class;
    for (size_t range = 0; range < lanes_.ranges; ++range) {
      find_events(range);
      for (size_t threshold = 0; threshold < lanes_.thresholds; ++threshold) {
        const size_t hits = trace(lanes_.index(range, threshold));
        for (size_t version = 0; version < kVersions; ++version) {
          *length++ = static_cast<int64_t>(append_corners(hits, version, curves));
        }
        if (with_scores_) append_scores(hits, curves);
      }
    }
  }

 private:
  using Count = Tally<kVersions>;

  struct Standing {
    uint32_t ranges;
    uint32_t matched_before;
  };

  struct Matched {
    uint32_t place;
    uint32_t number;  // Among all that have an outcome.
  };

  struct Event {
    const uint64_t* outcome;
    uint32_t place;
    uint32_t in_range;  // Whether it would be a false positive if it matched nothing,
    Count so_far;       // and how many would be, down to and including it.
  };

  struct Step {
    Count true_positives, false_positives;
    uint32_t place;
  };

  const uint64_t* outcome_of(const Ranked& detection) const {
    return ranking_.outcomes.data() + size_t{detection.outcome} * 2 * lanes_.words();
  }

  void find_matched() {
    const size_t outcomes = ranking_.outcomes.size() / (2 * lanes_.words());
    const int64_t cap = caps_.back();
    matched_.resize(detections_.size());
    standings_.resize(detections_.size());
    uint32_t found = 0;
    for (size_t place = 0; place < detections_.size(); ++place) {
      const Ranked& detection = detections_[place];
      const uint32_t takes_part = detection.rank < cap ? 1 : 0;
      standings_[place] = {detection.ranges * takes_part, found};
      matched_[found] = {static_cast<uint32_t>(place), found};
      found += detection.outcome < outcomes ? takes_part : 0;
    }
    matched_.resize(found);
    so_far_.resize(found);
  }

  // Most that reach an object lose it to a higher score in every lane, and need no visit either.
  void drop_losers() {
    size_t kept = 0;
    for (const Matched matched : matched_) {
      const uint64_t* outcome = outcome_of(detections_[matched.place]);
      uint64_t lanes = 0;
      for (size_t word = 0; word < lanes_.words(); ++word) {
        lanes |= outcome[word] | outcome[lanes_.words() + word];
      }
      matched_[kept] = matched;
      kept += lanes != 0 ? 1 : 0;
    }
    matched_.resize(kept);
    standings_.resize(kept == 0 ? 0 : matched_.back().place + 1);  // The rest is on no curve.
  }

  void count_hits(int64_t* hits) {
    hits_.assign(caps_.size() * lanes_.count(), Count{});
    for (const Matched matched : matched_) {
      const Ranked& detection = detections_[matched.place];
      const Count copies = copies_(first_ + matched.place);
      Count* row = hits_.data();
      for (const int64_t cap : caps_) row += cap <= detection.rank ? lanes_.count() : 0;
      for (size_t word = 0; word < lanes_.words(); ++word) {
        for (uint64_t lanes = outcome_of(detection)[word]; lanes != 0; lanes &= lanes - 1) {
          row[64 * word + std::countr_zero(lanes)].add_if(1, copies);
        }
      }
    }
    for (size_t i = 0; i < hits_.size(); ++i) {
      if (i >= lanes_.count()) hits_[i].add_if(1, hits_[i - lanes_.count()]);
      hits = std::copy(hits_[i].in.begin(), hits_[i].in.end(), hits);
    }
  }

  // The matched detections that are true positives in a range, or are saved from being false ones.
  void find_events(size_t range) {
    Count total{};
    for (size_t place = 0; place < standings_.size(); ++place) {
      const auto [ranges, matched_before] = standings_[place];
      total.add_if(ranges >> range & 1U, copies_(first_ + place));
      so_far_[matched_before] = total;
    }

    const size_t words = lanes_.words();
    range_lanes_.assign(words, 0);
    for (size_t lane = lanes_.index(range, 0); lane < lanes_.index(range + 1, 0); ++lane) {
      range_lanes_[lane / 64] |= uint64_t{1} << lane % 64;
    }
    events_.resize(matched_.size());
    size_t found = 0;
    for (const auto [place, number] : matched_) {
      const Ranked& detection = detections_[place];
      const uint64_t* outcome = outcome_of(detection);
      const uint64_t in_range = detection.ranges >> range & 1U;
      uint64_t matters = 0;
      for (size_t word = 0; word < words; ++word) {
        matters |= (outcome[word] | outcome[words + word] * in_range) & range_lanes_[word];
      }
      events_[found] = {outcome, place, static_cast<uint32_t>(in_range), so_far_[number]};
      found += matters != 0 ? 1 : 0;
    }
    events_.resize(found);
  }

  // Takes a step for each of a lane's hits, from `steps_[1]` on, and returns their number.
  size_t trace(size_t lane) {
    steps_.resize(events_.size() + 1);
    steps_[0] = {};
    const size_t hit_word = lane / 64, ignored_word = lanes_.words() + hit_word, bit = lane % 64;
    size_t hits = 0;
    Count found{}, excused{};
    for (const Event& event : events_) {
      const auto is_hit = static_cast<uint32_t>(event.outcome[hit_word] >> bit & 1U);
      const auto is_ignored = static_cast<uint32_t>(event.outcome[ignored_word] >> bit & 1U);
      const Count copies = copies_(first_ + event.place);
      found.add_if(is_hit, copies);
      excused.add_if((is_hit | is_ignored) & event.in_range, copies);
      Count wrong = event.so_far;
      for (size_t v = 0; v < kVersions; ++v) wrong.in[v] -= excused.in[v];
      steps_[hits + 1] = {found, wrong, event.place};
      hits += is_hit;
    }
    return hits;
  }

  Point point_at(size_t step, size_t version) const {
    return {steps_[step].true_positives.in[version], steps_[step].false_positives.in[version]};
  }

  void append_scores(size_t hits, ClassCurves& curves) const {
    const size_t size = curves.scores.size();
    curves.scores.resize(size + 1 + hits);
    const auto first = std::find_if(detections_.begin(), detections_.end(),
                                    [&](const Ranked& each) { return each.rank < caps_.back(); });
    curves.scores[size] = first == detections_.end() ? 0 : first->score;
    for (size_t i = 1; i <= hits; ++i) curves.scores[size + i] = detections_[steps_[i].place].score;
  }

  // Precisions are compared as fractions, and so exactly. A branch here would be unpredictable.
  size_t append_corners(size_t hits, size_t version, ClassCurves& curves) {
    if (hits == 0) return 0;
    corners_.resize(hits + 1);
    size_t next = hits;
    uint64_t best_true = 0, best_false = 1;
    for (size_t step = hits; step > 0; --step) {
      const Point point = point_at(step, version);
      const uint64_t is_better =
          point.true_positives * best_false > best_true * point.false_positives;
      const uint64_t has_copies = point.true_positives > point_at(step - 1, version).true_positives;
      const uint64_t keep = is_better & has_copies;
      best_true ^= (best_true ^ point.true_positives) & -keep;
      best_false ^= (best_false ^ point.false_positives) & -keep;
      corners_[next] = point;
      next -= keep;
    }
    extend(curves.corners, std::span(corners_).subspan(next + 1));
    return hits - next;
  }

  const Ranking& ranking_;
  const Copies copies_;
  const Lanes lanes_;
  const std::span<const int64_t> caps_;
  const bool with_scores_;

  size_t first_ = 0;  // Where the class starts. Places count from there.
  std::span<const Ranked> detections_;
  Buffer<Matched> matched_;
  Buffer<Standing> standings_;
  Buffer<Count> hits_, so_far_;
  Buffer<uint64_t> range_lanes_;
  Buffer<Event> events_;
  Buffer<Step> steps_;
  Buffer<Point> corners_;
};

template <class Copies>
Counts count_classes(const Ranking& ranking, const CurveCounter<Copies>& counter, size_t caps,
                     size_t workers) {
  const size_t classes = ranking.starts.size() - 1;
  Counts counts;
  counts.lengths.resize(classes * ranking.lanes.count() * Copies::kVersions);
  counts.hits.resize(caps * counts.lengths.size());

  std::vector<ClassCurves> curves(classes);
  std::vector counters(workers, counter);
  for_each_class(ranking.starts, workers,
                 [&](size_t k, size_t worker) { counters[worker].count(k, counts, curves[k]); });
  counts.corners = concatenate(curves, &ClassCurves::corners);
  counts.scores = concatenate(curves, &ClassCurves::scores);
  return counts;
}

}  // namespace

Counts count_ranking(const Ranking& ranking, std::span<const int64_t> caps, bool with_scores) {
  return count_classes(ranking, CurveCounter(ranking, OneCopy{}, caps, with_scores), caps.size(),
                       workers_for(ranking.detections.size(), kDetectionsPerThread));
}

Counts count_resamples(const Ranking& ranking, std::span<const int64_t> caps,
                       const Resamples& resamples) {
  return count_classes(ranking, CurveCounter(ranking, CopiesByImage{resamples}, caps, false),
                       caps.size(), 1);
}

}  // namespace boxscore::detection

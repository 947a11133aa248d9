#include "detection/matcher.hpp"

#include <algorithm>
#include <bit>

#include "base/parallel.hpp"

namespace boxscore::detection {

LaneSets::LaneSets(const Rules& rules) : words_(rules.lanes().words()) {
  // As in pycocotools, a threshold of 1 leaves room for the rounding of identical boxes.
  const auto bar = [&](size_t threshold) {
    return std::min(rules.thresholds[threshold], 1 - 1e-10);
  };
  const Lanes lanes = rules.lanes();
  for (size_t t = 0; t < lanes.thresholds; ++t) bars_.push_back(bar(t));
  std::sort(bars_.begin(), bars_.end());

  up_to_bar_.resize((lanes.thresholds + 1) * words_);
  of_range_.resize(lanes.ranges * words_);
  for (size_t range = 0; range < lanes.ranges; ++range) {
    for (size_t t = 0; t < lanes.thresholds; ++t) {
      const size_t word = lanes.index(range, t) / 64;
      const uint64_t bit = uint64_t{1} << lanes.index(range, t) % 64;
      of_range_[range * words_ + word] |= bit;
      for (size_t level = 0; level < bars_.size(); ++level) {
        if (bar(t) <= bars_[level]) up_to_bar_[(level + 1) * words_ + word] |= bit;
      }
    }
  }
}

const uint64_t* LaneSets::reached_by(double overlap) const {
  size_t level = 0;
  for (const double bar : bars_) level += bar <= overlap ? 1 : 0;
  return up_to_bar_.data() + level * words_;
}

uint64_t LaneSets::of_ranges(uint32_t ranges, size_t word) const {
  uint64_t lanes = 0;
  for (; ranges != 0; ranges &= ranges - 1)
    lanes |= of_range_[std::countr_zero(ranges) * words_ + word];
  return lanes;
}

Matcher::Matcher(const Objects& objects, const Geometry& geometry, const Rules& rules,
                 const LaneSets& sets, bool keep_pairs)
    : all_objects_(objects),
      sets_(sets),
      rule_(rules.rule),
      words_(rules.lanes().words()),
      keep_pairs_(keep_pairs),
      overlaps_(geometry.make_overlaps()) {}

void Matcher::match(std::span<const uint32_t> objects, std::span<Entrant> entrants,
                    Findings& findings) {
  load_objects(objects);
  for (Entrant& entrant : entrants) {
    entrant.outcome = kNoOutcome;
    const size_t found =
        overlaps_->find(entrant.detection, sets_.least_overlap(), candidates_.data());
    if (found > 0) {
      place_bids(entrant, {candidates_.data(), found}, findings);
      if (rule_ != Rule::best_iou) settle_bids(findings);
    }
    work_since_check_ += objects.size();
    if (work_since_check_ > size_t{1} << 14) {
      work_since_check_ = 0;
      check_interrupt();
    }
  }
  settle_bids(findings);
}

void Matcher::load_objects(std::span<const uint32_t> objects) {
  objects_ = objects;
  overlaps_->load(objects);
  candidates_.resize(objects.size());
  counts_in_.clear();
  taken_in_.clear();
  for (const uint32_t row : objects) {
    for (size_t word = 0; word < words_; ++word) {
      counts_in_.push_back(sets_.of_ranges(all_objects_.ranges[row], word));
      taken_in_.push_back(0);
    }
  }
}

void Matcher::place_bids(Entrant& entrant, std::span<const Candidate> candidates,
                         Findings& findings) {
  if (rule_ == Rule::voc) {  // The first of equals, as in the devkit.
    const auto by_overlap = [](const Candidate& a, const Candidate& b) {
      return a.overlap < b.overlap;
    };
    candidates = {std::max_element(candidates.begin(), candidates.end(), by_overlap), 1};
  }
  entrant.outcome = findings.outcomes.size() / (2 * words_);
  for (size_t word = 0; word < 2 * words_; ++word) findings.outcomes.push_back(0);
  for (const auto& [object, overlap] : candidates) {
    bids_.push_back(
        {overlap, sets_.reached_by(overlap), object, entrant.detection, entrant.outcome});
  }
}

void Matcher::settle_bids(Findings& findings) {
  if (bids_.size() > 1) {
    // Among equal overlaps the better score comes first, then, as in pycocotools, the later object.
    std::sort(bids_.begin(), bids_.end(), [](const Bid& a, const Bid& b) {
      if (a.overlap != b.overlap) return a.overlap > b.overlap;
      return a.outcome != b.outcome ? a.outcome < b.outcome : a.object > b.object;
    });
  }
  // Any object that counts beats any that is ignored.
  for (const Bid& bid : bids_) settle(bid, false, findings);
  for (const Bid& bid : bids_) settle(bid, true, findings);
  bids_.clear();
}

// Makes the match in each lane where the overlap suffices and both sides are still free.
inline void Matcher::settle(const Bid& bid, bool as_ignored, Findings& findings) {
  const uint32_t row = objects_[bid.object];
  uint64_t* hits = findings.outcomes.data() + size_t{bid.outcome} * 2 * words_;
  uint64_t* ignored = hits + words_;
  for (size_t word = 0, at = bid.object * words_; word < words_; ++word, ++at) {
    const uint64_t free = ~(taken_in_[at] | hits[word] | ignored[word]);
    const uint64_t won = bid.reached[word] & free & (as_ignored ? ~counts_in_[at] : counts_in_[at]);
    (as_ignored ? ignored : hits)[word] |= won;
    if (!all_objects_.is_reusable[row]) taken_in_[at] |= won;
    if (keep_pairs_ && won != 0)
      findings.pairs.push_back({bid.detection, row, word, won, bid.overlap});
  }
}

}  // namespace boxscore::detection

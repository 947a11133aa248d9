#include "detection/matcher.hpp"

#include <algorithm>
#include <bit>

namespace boxscore::detection {

CriterionMasks::CriterionMasks(const Rules& rules) : words_(rules.criteria().words()) {
  // As in pycocotools, a threshold of 1 leaves room for the rounding of identical boxes.
  const auto threshold_at = [&](size_t t) { return std::min(rules.thresholds[t], 1 - 1e-10); };
  const Criteria criteria = rules.criteria();
  for (size_t t = 0; t < criteria.thresholds; ++t) thresholds_.push_back(threshold_at(t));
  std::sort(thresholds_.begin(), thresholds_.end());

  by_thresholds_met_.resize((criteria.thresholds + 1) * words_);
  by_range_.resize(criteria.ranges * words_);
  for (size_t range = 0; range < criteria.ranges; ++range) {
    for (size_t t = 0; t < criteria.thresholds; ++t) {
      const size_t word = criteria.index(range, t) / 64;
      const uint64_t bit = uint64_t{1} << criteria.index(range, t) % 64;
      by_range_[range * words_ + word] |= bit;
      for (size_t met = 1; met <= thresholds_.size(); ++met) {
        if (threshold_at(t) <= thresholds_[met - 1]) by_thresholds_met_[met * words_ + word] |= bit;
      }
    }
  }
}

const uint64_t* CriterionMasks::met_by(double overlap) const {
  size_t met = 0;
  for (const double threshold : thresholds_) met += threshold <= overlap ? 1 : 0;
  return by_thresholds_met_.data() + met * words_;
}

uint64_t CriterionMasks::of_ranges(uint32_t ranges, size_t word) const {
  uint64_t criteria = 0;
  for (; ranges != 0; ranges &= ranges - 1)
    criteria |= by_range_[std::countr_zero(ranges) * words_ + word];
  return criteria;
}

Matcher::Matcher(const Objects& objects, const Geometry& geometry, const Rules& rules,
                 const CriterionMasks& masks, bool keep_pairs)
    : all_objects_(objects),
      masks_(masks),
      rule_(rules.rule),
      words_(rules.criteria().words()),
      keep_pairs_(keep_pairs),
      search_(geometry, masks.lowest_threshold()) {}

void Matcher::match(std::span<const uint32_t> objects, std::span<Member> members,
                    MatchOutput& output) {
  load_objects(objects);
  for (Member& member : members) member.outcome = kNoOutcome;
  const auto row_of = [&](size_t i) { return members[i].detection; };
  search_.run(objects, members.size(), row_of,
              [&](size_t i, std::span<const Candidate> candidates) {
                add_candidates(members[i], candidates, output);
                // Under best_iou, the candidates of the whole group compete at once.
                if (rule_ != Rule::best_iou) match_candidates(output);
              });
  match_candidates(output);
}

void Matcher::load_objects(std::span<const uint32_t> objects) {
  objects_ = objects;
  counts_in_.clear();
  taken_in_.clear();
  for (const uint32_t row : objects) {
    for (size_t word = 0; word < words_; ++word) {
      counts_in_.push_back(masks_.of_ranges(all_objects_.ranges[row], word));
      taken_in_.push_back(0);
    }
  }
}

void Matcher::add_candidates(Member& member, std::span<const Candidate> candidates,
                             MatchOutput& output) {
  member.outcome = output.outcomes.size() / (2 * words_);
  for (size_t word = 0; word < words_; ++word) output.outcomes.push_back(0);
  for (size_t word = 0; word < words_; ++word) {
    output.outcomes.push_back(masks_.of_ranges(member.absent_from, word));
  }
  const auto by_overlap = [](const Candidate& a, const Candidate& b) {
    return a.overlap < b.overlap;
  };
  if (rule_ == Rule::voc) {  // Only the best object, and the first of equals, as in the devkit.
    add_pair(member, *std::max_element(candidates.begin(), candidates.end(), by_overlap));
  } else if (rule_ == Rule::ultralytics_legacy) {
    add_pair(member, *std::max_element(candidates.rbegin(), candidates.rend(), by_overlap));
  } else if (rule_ == Rule::open_images) {
    add_best_pair(member, candidates, false);
    match_candidates(output);
    add_best_pair(member, candidates, true);
  } else {
    for (const Candidate& candidate : candidates) add_pair(member, candidate);
  }
}

inline void Matcher::add_pair(const Member& member, const Candidate& candidate) {
  const auto& [object, overlap] = candidate;
  pairs_.push_back({overlap, masks_.met_by(overlap), object, member.detection, member.outcome});
}

// Adds the best of the reusable objects or of the others, and the first of equals.
void Matcher::add_best_pair(const Member& member, std::span<const Candidate> candidates,
                            bool of_reusable) {
  const Candidate* best = nullptr;
  for (const Candidate& candidate : candidates) {
    if (all_objects_.is_reusable[objects_[candidate.object]] != of_reusable) continue;
    if (best == nullptr || candidate.overlap > best->overlap) best = &candidate;
  }
  if (best != nullptr) add_pair(member, *best);
}

void Matcher::match_candidates(MatchOutput& output) {
  if (pairs_.size() > 1) {
    // Among equal overlaps the better score comes first, then, as in pycocotools, the later object.
    std::sort(pairs_.begin(), pairs_.end(), [&](const CandidatePair& a, const CandidatePair& b) {
      if (a.overlap != b.overlap) return a.overlap > b.overlap;
      if (a.outcome != b.outcome) return a.outcome < b.outcome;
      return rule_ == Rule::ultralytics ? a.object < b.object : a.object > b.object;
    });
  }
  // An object that is not ignored is preferred, even at a lower overlap.
  for (const CandidatePair& pair : pairs_) match_pair(pair, false, output);
  for (const CandidatePair& pair : pairs_) match_pair(pair, true, output);
  pairs_.clear();
}

// Matches a pair under each criterion whose threshold it meets and where both are still free. A
// reusable object is always free, but counts at most once: after that it is as an ignored one.
inline void Matcher::match_pair(const CandidatePair& pair, bool as_ignored, MatchOutput& output) {
  const uint32_t row = objects_[pair.object];
  uint64_t* true_positive = output.outcomes.data() + size_t{pair.outcome} * 2 * words_;
  uint64_t* ignored = true_positive + words_;
  for (size_t word = 0, at = pair.object * words_; word < words_; ++word, ++at) {
    const uint64_t taken = taken_in_[at], counts = counts_in_[at] & ~taken;
    const uint64_t blocked = all_objects_.is_reusable[row] ? 0 : taken;
    const uint64_t free = ~(blocked | true_positive[word] | ignored[word]);
    const uint64_t matched = pair.criteria_met[word] & free & (as_ignored ? ~counts : counts);
    (as_ignored ? ignored : true_positive)[word] |= matched;
    taken_in_[at] |= matched;
    if (!keep_pairs_) continue;
    // An object that counts has one partner.
    const uint64_t paired = matched & ~(taken & counts_in_[at]);
    if (paired != 0) output.pairs.push_back({pair.detection, row, word, paired, pair.overlap});
  }
}

}  // namespace boxscore::detection

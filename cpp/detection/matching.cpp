#include "detection/matching.hpp"

#include "base/parallel.hpp"
#include "detection/grouping.hpp"

namespace boxscore::detection {
namespace {

// Writes each detection of a block straight to its class's part of the ranking, and matches it.
class BlockMatcher {
 public:
  BlockMatcher(const SortedInputs& sorted, const Geometry& geometry, const Rules& rules,
               Matcher matcher, std::span<RankedDetection> ranked,
               std::vector<uint32_t> next_indices)
      : sorted_(sorted),
        geometry_(geometry),
        rules_(rules),
        matcher_(std::move(matcher)),
        ranked_(ranked),
        next_indices_(std::move(next_indices)),
        seen_(sorted.classes()),
        splitter_(sorted),
        penalized_ranges_(sorted.inputs().categories, UINT32_MAX) {}

  MatchOutput match(const SortedInputs::Block& block) {
    MatchOutput output;
    for (size_t image = block.first_image; image < block.end_image; ++image) {
      if (image + 1 < block.end_image) prefetch(image + 1);
      match(image, output);
    }
    return output;
  }

 private:
  // Files list images in any order, so the next image's rows are seldom in the cache.
  void prefetch(size_t image) const {
    const MatchInputs& inputs = sorted_.inputs();
    for (const uint32_t row : sorted_.objects(image)) {
      __builtin_prefetch(&inputs.objects.category[row]);
      __builtin_prefetch(&inputs.objects.ranges[row]);
      geometry_.objects.prefetch(row);
    }
    for (const uint32_t row : sorted_.detections(image)) {
      __builtin_prefetch(&inputs.detections.category[row]);
      __builtin_prefetch(&inputs.detections.score[row]);
      __builtin_prefetch(&inputs.detections.area[row]);
    }
  }

  void match(size_t image, MatchOutput& output) {
    splitter_.start(image);
    set_not_exhaustive_ranges(image, 0);
    write_detections(image);
    set_not_exhaustive_ranges(image, UINT32_MAX);
    for (const Group& group : splitter_.groups()) {
      if (!group.members.empty()) match(group, output);
    }
  }

  void set_not_exhaustive_ranges(size_t image, uint32_t ranges) {
    for (const uint32_t row : sorted_.not_exhaustive(image)) {
      penalized_ranges_[sorted_.inputs().not_exhaustive.category[row]] = ranges;
    }
  }

  void write_detections(size_t image) {
    const Detections& all = sorted_.inputs().detections;
    for (const uint32_t row : sorted_.detections(image)) {
      const int32_t category = all.category[row];
      const size_t class_index = sorted_.class_of(category);
      const uint32_t index = next_indices_[class_index]++;
      const uint32_t ranges =
          ranges_holding(all.area[row], rules_.area_ranges) & penalized_ranges_[category];
      const uint32_t rank = seen_[class_index]++;
      ranked_[index] = {all.score[row], row, rank, ranges, Matcher::kNoOutcome};
      prefetch_after(&ranked_[index], 128);
      geometry_.detections.prefetch(row);
      splitter_.add(class_index, index);
    }
    for (const uint32_t row : sorted_.detections(image)) {
      seen_[sorted_.class_of(all.category[row])] = 0;
    }
  }

  void match(const Group& group, MatchOutput& output) {
    members_.resize(group.members.size());
    for (size_t i = 0; i < members_.size(); ++i)
      members_[i].detection = ranked_[group.members[i]].detection;
    matcher_.match(group.objects, members_, output);
    for (size_t i = 0; i < members_.size(); ++i)
      ranked_[group.members[i]].outcome = members_[i].outcome;
  }

  const SortedInputs& sorted_;
  const Geometry& geometry_;
  const Rules& rules_;
  Matcher matcher_;
  std::span<RankedDetection> ranked_;
  std::vector<uint32_t> next_indices_;  // By class.
  std::vector<uint32_t> seen_;          // By class, in the image at hand.
  GroupSplitter splitter_;
  // By category, the area ranges in which an unmatched detection can be a false positive: all, or
  // none while the image at hand is not exhaustively labeled for that category.
  std::vector<uint32_t> penalized_ranges_;
  Buffer<Matcher::Member> members_;
};

// Lays the ranking out by class and, within a class, by block. Returns where each block starts in
// each class.
std::vector<std::vector<uint32_t>> lay_out(const SortedInputs& sorted, Matches& matches) {
  std::vector first_indices(sorted.blocks().size(), std::vector<uint32_t>(sorted.classes()));
  uint32_t index = 0;
  for (size_t k = 0; k < sorted.classes(); ++k) {
    matches.starts.push_back(index);
    for (size_t block = 0; block < first_indices.size(); ++block) {
      first_indices[block][k] = index;
      index += sorted.blocks()[block].class_sizes[k];
    }
  }
  matches.starts.push_back(index);
  matches.ranked.resize(index);
  return first_indices;
}

}  // namespace

Matches match_detections(const MatchInputs& inputs, const Selection& selection,
                         const Geometry& geometry, const Rules& rules, bool keep_pairs) {
  const SortedInputs sorted(inputs, selection, geometry.cost);
  const CriterionMasks masks(rules);
  Matches matches;
  const auto first_indices = lay_out(sorted, matches);

  std::vector<MatchOutput> outputs(sorted.blocks().size());
  parallel_for(outputs.size(), sorted.workers(), [&](size_t index, size_t /*worker*/) {
    BlockMatcher matcher(sorted, geometry, rules,
                         Matcher(inputs.objects, geometry, rules, masks, keep_pairs),
                         matches.ranked, first_indices[index]);
    outputs[index] = matcher.match(sorted.blocks()[index]);
  });

  // Each block numbered its outcomes from zero.
  std::vector<uint32_t> first_outcomes{0};
  for (const MatchOutput& output : outputs) {
    first_outcomes.push_back(first_outcomes.back() +
                             output.outcomes.size() / (2 * rules.criteria().words()));
  }
  parallel_for(outputs.size(), sorted.workers(), [&](size_t index, size_t /*worker*/) {
    const uint32_t shift = first_outcomes[index];
    for (size_t k = 0; k < sorted.classes(); ++k) {
      const size_t size = sorted.blocks()[index].class_sizes[k];
      for (RankedDetection& detection :
           std::span(matches.ranked).subspan(first_indices[index][k], size)) {
        detection.outcome += detection.outcome == Matcher::kNoOutcome ? 0 : shift;
      }
    }
  });
  matches.output = {concatenate(outputs, &MatchOutput::outcomes),
                    concatenate(outputs, &MatchOutput::pairs)};

  rank_classes(matches.ranked, matches.starts);
  return matches;
}

Buffer<Overlap> find_overlaps(const MatchInputs& inputs, const Selection& selection,
                              const Geometry& geometry, double threshold) {
  const SortedInputs sorted(inputs, selection, geometry.cost);
  std::vector<Buffer<Overlap>> by_block(sorted.blocks().size());
  parallel_for(by_block.size(), sorted.workers(), [&](size_t index, size_t /*worker*/) {
    const SortedInputs::Block& block = sorted.blocks()[index];
    const std::unique_ptr<Overlaps> overlaps = geometry.make_overlaps();
    GroupSplitter splitter(sorted);
    Buffer<Candidate> candidates;
    Buffer<Overlap> pairs;
    for (size_t image = block.first_image; image < block.end_image; ++image) {
      splitter.start(image);
      for (const uint32_t row : sorted.detections(image)) {
        splitter.add(sorted.class_of(inputs.detections.category[row]), row);
      }
      for (const Group& group : splitter.groups()) {
        if (group.members.empty()) continue;
        overlaps->load(group.objects);
        candidates.resize(group.objects.size());
        for (const uint32_t row : group.members) {
          const size_t count = overlaps->find(row, threshold, candidates.data());
          for (const Candidate& candidate : std::span(candidates).first(count)) {
            pairs.push_back({row, group.objects[candidate.object], candidate.overlap});
          }
          if (group.objects.size() > 64) check_interrupt();
        }
      }
      check_interrupt();
    }
    by_block[index] = std::move(pairs);
  });
  return concatenate(by_block);
}

}  // namespace boxscore::detection

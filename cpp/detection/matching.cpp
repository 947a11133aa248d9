#include "detection/matching.hpp"

#include <algorithm>
#include <bit>

#include "base/pages.hpp"
#include "base/parallel.hpp"
#include "detection/grouping.hpp"

namespace boxscore::detection {
namespace {

// A block numbers its outcomes from zero.
struct BlockOutput : MatchOutput {
  Buffer<uint32_t> owners;  // For each outcome, the index of its detection in the ranking.
};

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

  BlockOutput match(const SortedInputs::Block& block) {
    BlockOutput output;
    for (size_t image = block.first_image; image < block.end_image; ++image) {
      if (image + 2 < block.end_image) prefetch(image + 2);
      if (image + 1 < block.end_image && geometry_.prefetch_shapes) {
        geometry_.prefetch_shapes(sorted_.objects(image + 1), sorted_.detections(image + 1));
      }
      match(image, output);
    }
    return output;
  }

 private:
  void prefetch(size_t image) const {
    const MatchInputs& inputs = sorted_.inputs();
    for (const uint32_t row : sorted_.objects(image)) {
      prefetch_row(inputs.objects.category, row);
      prefetch_row(inputs.objects.ranges, row);
      prefetch_row(inputs.objects.is_reusable, row);
      geometry_.objects.prefetch(row);
    }
    for (const uint32_t row : sorted_.detections(image)) {
      prefetch_row(inputs.detections.category, row);
      prefetch_row(inputs.detections.score, row);
      inputs.detections.area.prefetch(row);
      geometry_.detections.prefetch(row);
    }
  }

  void match(size_t image, BlockOutput& output) {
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
      const uint32_t ranges = ranges_holding(all.area[row], rules_.area_ranges) &
                              penalized_ranges_[category] & sorted_.presence(row);
      const uint32_t rank = seen_[class_index]++;
      ranked_[index] = {all.score[row], row, rank, ranges, Matcher::kNoOutcome};
      prefetch_after(&ranked_[index], 128);
      splitter_.add(class_index, index);
    }
    for (const uint32_t row : sorted_.detections(image)) {
      seen_[sorted_.class_of(all.category[row])] = 0;
    }
  }

  void match(const Group& group, BlockOutput& output) {
    members_.resize(group.members.size());
    const uint32_t all_ranges = UINT32_MAX >> (kMaxRanges - rules_.area_ranges.size());
    for (size_t i = 0; i < members_.size(); ++i) {
      members_[i].detection = ranked_[group.members[i]].detection;
      members_[i].absent_from = all_ranges & ~sorted_.presence(members_[i].detection);
    }
    matcher_.match(group.objects, members_, output);
    keep_matched(group, output);
  }

  // Most detections that overlap an object lose it to a higher score under every criterion. Their
  // outcomes are dropped.
  void keep_matched(const Group& group, BlockOutput& output) const {
    const size_t words = 2 * rules_.criteria().words();
    for (size_t i = 0; i < members_.size(); ++i) {
      if (members_[i].outcome == Matcher::kNoOutcome) continue;
      const uint64_t* outcome = &output.outcomes[members_[i].outcome * words];
      uint64_t* kept = &output.outcomes[output.owners.size() * words];
      uint64_t criteria = 0;
      for (size_t word = 0; word < words; ++word) criteria |= kept[word] = outcome[word];
      if (criteria != 0) output.owners.push_back(group.members[i]);
    }
    output.outcomes.resize(output.owners.size() * words);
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
  parallel_blocks(index, size_t{1} << 15, sorted.workers(), [&](size_t begin, size_t end, size_t) {
    prefault(matches.ranked.data() + begin, (end - begin) * sizeof(RankedDetection));
  });
  return first_indices;
}

// Moves the blocks' outputs into `matches`, and gives each matched detection its outcome's index.
// An outcome has `words` words.
void join_outputs(const std::vector<BlockOutput>& outputs, size_t words, size_t workers,
                  Matches& matches) {
  std::vector<uint32_t> first_outcomes{0};
  for (const BlockOutput& output : outputs) {
    first_outcomes.push_back(first_outcomes.back() + output.owners.size());
  }
  matches.output.outcomes.resize(first_outcomes.back() * words);
  parallel_for(outputs.size(), workers, [&](size_t index, size_t /*worker*/) {
    uint32_t outcome = first_outcomes[index];
    std::ranges::copy(outputs[index].outcomes, matches.output.outcomes.data() + outcome * words);
    for (const uint32_t owner : outputs[index].owners) matches.ranked[owner].outcome = outcome++;
  });
  matches.output.pairs = concatenate(outputs, &MatchOutput::pairs);
}

// Returns the matches with each class's detections in order of image.
Matches match_images(const SortedInputs& sorted, const Geometry& geometry, const Rules& rules,
                     bool keep_pairs) {
  const CriterionMasks masks(rules);
  Matches matches;
  const auto first_indices = lay_out(sorted, matches);
  std::vector<BlockOutput> outputs(sorted.blocks().size());
  parallel_for(outputs.size(), sorted.workers(), [&](size_t index, size_t /*worker*/) {
    BlockMatcher matcher(sorted, geometry, rules,
                         Matcher(sorted.inputs().objects, geometry, rules, masks, keep_pairs),
                         matches.ranked, first_indices[index]);
    outputs[index] = matcher.match(sorted.blocks()[index]);
  });
  join_outputs(outputs, 2 * rules.criteria().words(), sorted.workers(), matches);
  return matches;
}

}  // namespace

Matches match_detections(const MatchInputs& inputs, const Selection& selection,
                         const Geometry& geometry, const Rules& rules, bool keep_pairs) {
  Matches matches =
      match_images(SortedInputs(inputs, selection, geometry.cost), geometry, rules, keep_pairs);
  rank_classes(matches.ranked, matches.starts);
  return matches;
}

Buffer<int64_t> count_objects(std::span<const int32_t> classes, std::span<const uint32_t> ranges,
                              size_t class_count, size_t range_count) {
  Buffer<int64_t> counts(range_count * class_count, 0);
  for (size_t row = 0; row < classes.size(); ++row) {
    for (uint32_t rest = ranges[row]; rest != 0; rest &= rest - 1) {
      ++counts.at(std::countr_zero(rest) * class_count + classes[row]);
    }
  }
  return counts;
}

Buffer<int64_t> count_groups(const ImageLabels& records, std::span<const int32_t> images,
                             size_t class_count) {
  Buffer<int64_t> counts(images.size() * class_count, 0);
  if (images.empty()) return counts;
  std::vector<int32_t> position_of(images.back() + 1, -1);
  for (size_t i = 0; i < images.size(); ++i) position_of.at(images[i]) = static_cast<int32_t>(i);

  const auto group_at = [&](size_t row) {
    return std::pair(records.image[row], records.category[row]);
  };
  for_each_run(records.image.size(), group_at, [&](auto group, size_t begin, size_t end) {
    const auto [image, category] = group;
    if (image < 0 || image > images.back() || position_of[image] < 0 || category < 0) return;
    const size_t class_index = class_count == 1 ? 0 : category;
    counts.at(position_of[image] * class_count + class_index) += static_cast<int64_t>(end - begin);
  });
  return counts;
}

Buffer<Overlap> find_overlaps(const MatchInputs& inputs, const Selection& selection,
                              const Geometry& geometry, double threshold) {
  const SortedInputs sorted(inputs, selection, geometry.cost);
  std::vector<Buffer<Overlap>> by_block(sorted.blocks().size());
  parallel_for(by_block.size(), sorted.workers(), [&](size_t index, size_t /*worker*/) {
    const SortedInputs::Block& block = sorted.blocks()[index];
    CandidateSearch search(geometry, threshold);
    GroupSplitter splitter(sorted);
    Buffer<Overlap> pairs;
    for (size_t image = block.first_image; image < block.end_image; ++image) {
      splitter.start(image);
      for (const uint32_t row : sorted.detections(image)) {
        splitter.add(sorted.class_of(inputs.detections.category[row]), row);
      }
      for (const Group& group : splitter.groups()) {
        if (group.members.empty()) continue;
        const auto row_of = [&](size_t i) { return group.members[i]; };
        search.run(group.objects, group.members.size(), row_of, [&](size_t i, auto candidates) {
          for (const auto& [object, overlap] : candidates) {
            pairs.push_back({row_of(i), group.objects[object], overlap});
          }
        });
      }
      check_interrupt();
    }
    by_block[index] = std::move(pairs);
  });
  return concatenate(by_block);
}

}  // namespace boxscore::detection

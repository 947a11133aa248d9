#include "detection/matching.hpp"

#include "base/parallel.hpp"
#include "detection/grouping.hpp"

namespace boxscore::detection {
namespace {

// Writes each detection of a block straight to its class's part of the ranking, and matches it.
class BlockMatcher {
 public:
  BlockMatcher(const SortedScene& sorted, const Geometry& geometry, const Rules& rules,
               Matcher matcher, std::span<Ranked> ranked, std::vector<uint32_t> next_places)
      : sorted_(sorted),
        geometry_(geometry),
        rules_(rules),
        matcher_(std::move(matcher)),
        ranked_(ranked),
        next_places_(std::move(next_places)),
        seen_(sorted.classes()),
        splitter_(sorted),
        judged_ranges_(sorted.scene().categories, UINT32_MAX) {}

  Findings match(const SortedScene::Block& block) {
    Findings findings;
    for (size_t image = block.first_image; image < block.end_image; ++image) {
      if (image + 1 < block.end_image) prefetch(image + 1);
      match(image, findings);
    }
    return findings;
  }

 private:
  // Files list images in any order, so an image's rows are a miss in the cache unless asked for
  // early.
  void prefetch(size_t image) const {
    const Scene& scene = sorted_.scene();
    for (const uint32_t row : sorted_.objects(image)) {
      __builtin_prefetch(&scene.objects.category[row]);
      __builtin_prefetch(&scene.objects.ranges[row]);
      geometry_.objects.prefetch(row);
    }
    for (const uint32_t row : sorted_.detections(image)) {
      __builtin_prefetch(&scene.detections.category[row]);
      __builtin_prefetch(&scene.detections.score[row]);
      __builtin_prefetch(&scene.detections.area[row]);
    }
  }

  void match(size_t image, Findings& findings) {
    splitter_.start(image);
    judge_not_exhaustive(image, 0);
    place_detections(image);
    judge_not_exhaustive(image, UINT32_MAX);
    for (const Group& group : splitter_.groups()) {
      if (!group.members.empty()) match(group, findings);
    }
  }

  void judge_not_exhaustive(size_t image, uint32_t ranges) {
    for (const uint32_t row : sorted_.not_exhaustive(image)) {
      judged_ranges_[sorted_.scene().not_exhaustive.category[row]] = ranges;
    }
  }

  void place_detections(size_t image) {
    const Detections& all = sorted_.scene().detections;
    for (const uint32_t row : sorted_.detections(image)) {
      const int32_t category = all.category[row];
      const size_t class_index = sorted_.class_of(category);
      const uint32_t place = next_places_[class_index]++;
      const uint32_t ranges = ranges_of(all.area[row]) & judged_ranges_[category];
      const uint32_t rank = seen_[class_index]++;
      ranked_[place] = {all.score[row], row, rank, ranges, Matcher::kNoOutcome};
      prefetch_after(&ranked_[place], 128);
      geometry_.detections.prefetch(row);
      splitter_.add(class_index, place);
    }
    for (const uint32_t row : sorted_.detections(image)) {
      seen_[sorted_.class_of(all.category[row])] = 0;
    }
  }

  uint32_t ranges_of(double area) const {
    uint32_t ranges = 0;
    for (size_t range = rules_.area_ranges.size(); range-- > 0;) {
      const auto [least, most] = rules_.area_ranges[range];
      ranges =
          2 * ranges + (static_cast<uint32_t>(least <= area) & static_cast<uint32_t>(area <= most));
    }
    return ranges;
  }

  void match(const Group& group, Findings& findings) {
    entrants_.resize(group.members.size());
    for (size_t i = 0; i < entrants_.size(); ++i)
      entrants_[i].detection = ranked_[group.members[i]].detection;
    matcher_.match(group.objects, entrants_, findings);
    for (size_t i = 0; i < entrants_.size(); ++i)
      ranked_[group.members[i]].outcome = entrants_[i].outcome;
  }

  const SortedScene& sorted_;
  const Geometry& geometry_;
  const Rules& rules_;
  Matcher matcher_;
  std::span<Ranked> ranked_;
  std::vector<uint32_t> next_places_;  // By class.
  std::vector<uint32_t> seen_;         // By class, in the image at hand.
  GroupSplitter splitter_;
  std::vector<uint32_t> judged_ranges_;  // By category: none where the image is not exhaustive.
  Buffer<Matcher::Entrant> entrants_;
};

// Lays the ranking out by class and, within a class, by block. Returns where each block starts in
// each class.
std::vector<std::vector<uint32_t>> lay_out(const SortedScene& sorted, Matches& matches) {
  std::vector first_places(sorted.blocks().size(), std::vector<uint32_t>(sorted.classes()));
  uint32_t place = 0;
  for (size_t k = 0; k < sorted.classes(); ++k) {
    matches.starts.push_back(place);
    for (size_t block = 0; block < first_places.size(); ++block) {
      first_places[block][k] = place;
      place += sorted.blocks()[block].class_sizes[k];
    }
  }
  matches.starts.push_back(place);
  matches.ranked.resize(place);
  return first_places;
}

}  // namespace

Matches match_scene(const Scene& scene, const Selection& selection, const Geometry& geometry,
                    const Rules& rules, bool keep_pairs) {
  const SortedScene sorted(scene, selection, geometry.cost);
  const LaneSets sets(rules);
  Matches matches;
  const auto first_places = lay_out(sorted, matches);

  std::vector<Findings> findings(sorted.blocks().size());
  parallel_for(findings.size(), sorted.workers(), [&](size_t index, size_t /*worker*/) {
    BlockMatcher matcher(sorted, geometry, rules,
                         Matcher(scene.objects, geometry, rules, sets, keep_pairs), matches.ranked,
                         first_places[index]);
    findings[index] = matcher.match(sorted.blocks()[index]);
  });

  // Each block numbered its outcomes from zero.
  std::vector<uint32_t> first_outcomes{0};
  for (const Findings& found : findings) {
    first_outcomes.push_back(first_outcomes.back() +
                             found.outcomes.size() / (2 * rules.lanes().words()));
  }
  parallel_for(findings.size(), sorted.workers(), [&](size_t index, size_t /*worker*/) {
    const uint32_t shift = first_outcomes[index];
    for (size_t k = 0; k < sorted.classes(); ++k) {
      const size_t size = sorted.blocks()[index].class_sizes[k];
      for (Ranked& detection : std::span(matches.ranked).subspan(first_places[index][k], size)) {
        detection.outcome += detection.outcome == Matcher::kNoOutcome ? 0 : shift;
      }
    }
  });
  matches.findings = {concatenate(findings, &Findings::outcomes),
                      concatenate(findings, &Findings::pairs)};

  rank_classes(matches.ranked, matches.starts);
  return matches;
}

Buffer<Overlap> find_overlaps(const Scene& scene, const Selection& selection,
                              const Geometry& geometry, double least) {
  const SortedScene sorted(scene, selection, geometry.cost);
  std::vector<Buffer<Overlap>> found(sorted.blocks().size());
  parallel_for(found.size(), sorted.workers(), [&](size_t index, size_t /*worker*/) {
    const SortedScene::Block& block = sorted.blocks()[index];
    const std::unique_ptr<Overlaps> overlaps = geometry.make_overlaps();
    GroupSplitter splitter(sorted);
    Buffer<Candidate> candidates;
    Buffer<Overlap> pairs;
    for (size_t image = block.first_image; image < block.end_image; ++image) {
      splitter.start(image);
      for (const uint32_t row : sorted.detections(image)) {
        splitter.add(sorted.class_of(scene.detections.category[row]), row);
      }
      for (const Group& group : splitter.groups()) {
        if (group.members.empty()) continue;
        overlaps->load(group.objects);
        candidates.resize(group.objects.size());
        for (const uint32_t row : group.members) {
          const size_t count = overlaps->find(row, least, candidates.data());
          for (const Candidate& candidate : std::span(candidates).first(count)) {
            pairs.push_back({row, group.objects[candidate.object], candidate.overlap});
          }
          if (group.objects.size() > 64) check_interrupt();
        }
      }
      check_interrupt();
    }
    found[index] = std::move(pairs);
  });
  return concatenate(found);
}

}  // namespace boxscore::detection

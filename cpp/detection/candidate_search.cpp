#include "detection/candidate_search.hpp"

#include <algorithm>

namespace boxscore::detection {

constexpr size_t kPrefetchDistance = 8;

void CandidateSearch::index_objects(std::span<const uint32_t> objects) {
  reaches_.resize(objects.size());
  for (uint32_t i = 0; i < objects.size(); ++i)
    reaches_[i] = overlaps_->object_reach(i, threshold_);
  index_.assign(reaches_);
  indexed_rows_.clear();
  for (const uint32_t i : index_.order()) indexed_rows_.push_back(objects[i]);
  overlaps_->prepare(indexed_rows_);
}

// Stores the detections' candidates. Where so many shapes overlap that they would not fit in a
// memory of the order of the input, it stops, and the rest are searched when their turn comes.
void CandidateSearch::search_ahead() {
  const size_t count = detections_.size(), most_stored = 8 * (count + indexed_rows_.size());
  reaches_.resize(count);
  for (size_t i = 0; i < count; ++i) {
    if (i + kPrefetchDistance < count)
      geometry_.detections.prefetch(detections_[i + kPrefetchDistance].row);
    reaches_[i] = overlaps_->detection_reach(detections_[i].row, threshold_);
  }
  const Buffer<uint32_t> order = spatial_order(reaches_);
  stored_.clear();
  for (size_t at = 0; at < count && stored_.size() < most_stored; ++at) {
    if (at + 2 * kPrefetchDistance < count) {
      prefetch_row<Detection>(detections_, order[at + 2 * kPrefetchDistance]);
      geometry_.detections.prefetch(detections_[order[at + kPrefetchDistance]].row);
    }
    Detection& detection = detections_[order[at]];
    detection.first = stored_.size();
    extend(stored_, search(detection.row));
    detection.count = stored_.size() - detection.first;
  }
}

std::span<Candidate> CandidateSearch::search(uint32_t row) {
  const Reach reach = overlaps_->detection_reach(row, threshold_);
  const std::span<Candidate> candidates = compare(row, index_.near(reach, threshold_));
  for (Candidate& candidate : candidates) candidate.object = index_.order()[candidate.object];
  std::sort(candidates.begin(), candidates.end(),
            [](const Candidate& a, const Candidate& b) { return a.object < b.object; });
  return candidates;
}

std::span<Candidate> CandidateSearch::recall(size_t i) {
  const Detection& detection = detections_[i];
  if (detection.first == Detection::kNotStored) return search(detection.row);
  const size_t ahead = std::min(i + kPrefetchDistance, detections_.size() - 1);
  prefetch_after(stored_.data(), detections_[ahead].first * sizeof(Candidate));
  return std::span(stored_).subspan(detection.first, detection.count);
}

}  // namespace boxscore::detection

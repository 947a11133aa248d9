#include "detection/grouping.hpp"

#include <algorithm>
#include <utility>

#include "base/parallel.hpp"
#include "base/sorting.hpp"
#include "detection/prefetch.hpp"
#include "detection/ranking.hpp"

namespace boxscore::detection {
namespace {

// A stable counting sort of the rows row(0), row(1), ... by key, without those whose key is -1.
// Each thread takes a slice of them. Files tend to list an image's records together, so it moves
// runs of equal keys.
template <class Row>
Buckets bucket_rows(size_t count, const Row& row, std::span<const int32_t> keys, size_t buckets) {
  constexpr size_t kRowsPerThread = 50'000;
  const size_t slices = workers_for(count, std::max(kRowsPerThread, 4 * buckets));
  std::vector next(slices, Buffer<uint32_t>(buckets, 0));  // By slice and bucket.
  const auto for_each_keyed_run = [&](const auto& visit) {
    parallel_for(slices, slices, [&](size_t slice, size_t /*worker*/) {
      const size_t first = count * slice / slices, size = count * (slice + 1) / slices - first;
      const auto key_at = [&](size_t i) { return keys[row(first + i)]; };
      for_each_run(size, key_at, [&](int32_t key, size_t begin, size_t end) {
        if (key >= 0) visit(next[slice].at(key), first + begin, first + end);
      });
    });
  };
  for_each_keyed_run([](uint32_t& size, size_t begin, size_t end) { size += end - begin; });

  Buckets sorted{Buffer<uint32_t>(buckets + 1, 0), {}};
  for (size_t bucket = 0, total = 0; bucket < buckets; sorted.starts[++bucket] = total) {
    for (Buffer<uint32_t>& slots : next) total += std::exchange(slots[bucket], total);
  }
  sorted.rows.resize(sorted.starts.back());
  for_each_keyed_run([&](uint32_t& slot, size_t begin, size_t end) {
    uint32_t* to = sorted.rows.data() + slot;
    for (size_t i = begin; i < end; ++i) *to++ = row(i);
    slot += end - begin;
  });
  return sorted;
}

Buckets bucket_by(std::span<const int32_t> keys, size_t buckets) {
  return bucket_rows(keys.size(), [](size_t i) { return static_cast<uint32_t>(i); }, keys, buckets);
}

template <class Records>
Buckets by_image_then_category(const Records& records, const MatchInputs& inputs) {
  const Buffer<uint32_t> rows = bucket_by(records.category, inputs.categories).rows;
  return bucket_rows(rows.size(), [&](size_t i) { return rows[i]; }, records.image, inputs.images);
}

}  // namespace

// Sorts an image's detections by score, and moves those to be scored to the front.
class SortedInputs::Selector {
 public:
  Selector(SortedInputs& sorted, const Selection& selection)
      : sorted_(sorted),
        inputs_(sorted.inputs_),
        selection_(selection),
        seen_(sorted.classes()),
        known_in_(selection.federated ? inputs_.categories : 0, SIZE_MAX) {}

  void select(Block& block) {
    for (size_t image = block.first_image; image < block.end_image; ++image) {
      if (image + 1 < block.end_image) prefetch(image + 1);
      select(image, block.class_sizes);
    }
  }

 private:
  void select(size_t image, std::vector<uint32_t>& class_sizes) {
    const size_t first = sorted_.detections_.starts[image];
    const std::span rows(sorted_.detections_.rows.data() + first,
                         sorted_.detections_[image].size());
    order_by_score(rows);
    if (selection_.federated) note_known_categories(image);

    const size_t lowest_limit = std::min(selection_.max_per_class, selection_.max_per_image);
    const bool ranges_may_differ = !sorted_.presence_.empty() && rows.size() > lowest_limit;
    const size_t kept = ranges_may_differ ? keep_by_range(rows, image) : keep(rows, image);
    for (const uint32_t row : rows.first(kept)) {
      ++class_sizes[sorted_.class_of(inputs_.detections.category[row])];
    }
    sorted_.kept_[image] = kept;
  }

  // Moves the rows that are scored to the front, and returns their number.
  size_t keep(std::span<uint32_t> rows, size_t image) {
    const std::span<const int32_t> categories = inputs_.detections.category;
    size_t kept = 0;
    for (const uint32_t row : rows.first(std::min(rows.size(), selection_.max_per_image))) {
      const int32_t category = categories[row];
      if (category < 0 || (selection_.federated && known_in_[category] != image)) continue;
      const size_t class_index = sorted_.class_of(category);
      if (seen_[class_index] == selection_.max_per_class) continue;
      rows[kept++] = row;
      ++seen_[class_index];
    }
    for (const uint32_t row : rows.first(kept)) seen_[sorted_.class_of(categories[row])] = 0;
    return kept;
  }

  // Applies `keep` to the detections of each area range, and keeps those that any range scores.
  size_t keep_by_range(std::span<uint32_t> rows, size_t image) {
    Buffer<uint32_t>& presence = sorted_.presence_;
    uint32_t ranges = 0;
    for (const uint32_t row : rows) ranges |= presence[row];
    for (; ranges != 0; ranges &= ranges - 1) {
      const uint32_t range = ranges & ~(ranges - 1);
      present_.clear();
      for (const uint32_t row : rows) {
        if ((presence[row] & range) != 0) present_.push_back(row);
        presence[row] &= ~range;
      }
      present_.resize(keep(present_, image));
      for (const uint32_t row : present_) presence[row] |= range;
    }
    const auto is_absent = [&](uint32_t row) { return presence[row] == 0; };
    return std::remove_if(rows.begin(), rows.end(), is_absent) - rows.begin();
  }

  void prefetch(size_t image) const {
    for (const uint32_t row : sorted_.detections_[image]) {
      prefetch_row(inputs_.detections.score, row);
      prefetch_row(inputs_.detections.category, row);
    }
  }

  void order_by_score(std::span<uint32_t> rows) {
    const std::span<const double> scores = inputs_.detections.score;
    // Most detectors write their results in order. A NaN fails this test, and is sorted below.
    const auto is_out_of_order = [&](uint32_t a, uint32_t b) { return !(scores[a] >= scores[b]); };
    if (std::adjacent_find(rows.begin(), rows.end(), is_out_of_order) == rows.end()) return;
    scored_.resize(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) scored_[i] = {ranking_key(scores[rows[i]]), rows[i]};
    sorter_.sort(scored_);
    for (size_t i = 0; i < rows.size(); ++i) rows[i] = scored_[i].index;
  }

  void note_known_categories(size_t image) {
    for (const uint32_t row : sorted_.objects_[image])
      known_in_[inputs_.objects.category[row]] = image;
    for (const uint32_t row : sorted_.absent_[image])
      known_in_[inputs_.absent.category[row]] = image;
  }

  SortedInputs& sorted_;
  const MatchInputs& inputs_;
  const Selection selection_;
  std::vector<uint32_t> seen_, present_;
  std::vector<size_t> known_in_;  // For each category, the last image in which it was known.
  Buffer<Keyed> scored_;
  Sorter<Keyed> sorter_;
};

SortedInputs::SortedInputs(const MatchInputs& inputs, const Selection& selection, size_t cost)
    : inputs_(inputs), class_mask_(selection.class_agnostic ? 0 : -1), kept_(inputs.images) {
  constexpr size_t kNanosecondsPerThread = 150'000, kBlocksPerWorker = 16;
  const size_t rows = inputs.objects.image.size() + inputs.detections.image.size();
  workers_ = workers_for(rows * cost, kNanosecondsPerThread);
  extend(presence_, inputs.detections.presence);

  parallel_for(2, workers_, [&](size_t task, size_t /*worker*/) {
    if (task == 0) {
      // pycocotools lists an image's detections by category before it pools them, which breaks
      // ties.
      detections_ = selection.class_agnostic ? by_image_then_category(inputs.detections, inputs)
                                             : bucket_by(inputs.detections.image, inputs.images);
    } else {
      objects_ = by_image_then_category(inputs.objects, inputs);
      absent_ = by_image_then_category(inputs.absent, inputs);
      not_exhaustive_ = by_image_then_category(inputs.not_exhaustive, inputs);
    }
  });

  const size_t block_rows =
      workers_ == 1 ? SIZE_MAX : detections_.rows.size() / (kBlocksPerWorker * workers_) + 1;
  for (size_t first = 0, end = 1; end <= inputs.images; ++end) {
    if (end < inputs.images && detections_.starts[end] - detections_.starts[first] < block_rows)
      continue;
    blocks_.push_back({first, end, std::vector<uint32_t>(classes())});
    first = end;
  }

  parallel_for(blocks_.size(), workers_, [&](size_t index, size_t /*worker*/) {
    Selector(*this, selection).select(blocks_[index]);
  });
}

void GroupSplitter::start(size_t image) {
  for (const Group& group : groups()) group_of_class_[class_of_object(group.objects[0])] = 0;
  groups_[0].members.clear();
  used_ = 1;

  const std::span<const uint32_t> objects = sorted_.objects(image);
  const auto class_at = [&](size_t i) { return class_of_object(objects[i]); };
  for_each_run(objects.size(), class_at, [&](size_t class_index, size_t begin, size_t end) {
    if (used_ == groups_.size()) groups_.emplace_back();
    groups_[used_].objects = objects.subspan(begin, end - begin);
    groups_[used_].members.clear();
    group_of_class_[class_index] = used_++;
  });
}

}  // namespace boxscore::detection

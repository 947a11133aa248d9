// Finds the objects that each detection of a group overlaps, for every geometry.
//
// In a small group every pair is compared. A large one is searched through an index, and from one
// part of the image to the next, so that nearby shapes are still in the cache when they are needed.
#pragma once

#include <memory>
#include <span>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "detection/overlaps.hpp"
#include "detection/reach_index.hpp"

namespace boxscore::detection {

// Holds scratch memory, so keep one for each thread.
class CandidateSearch {
 public:
  CandidateSearch(const Geometry& geometry, double threshold)
      : geometry_(geometry), overlaps_(geometry.make_overlaps()), threshold_(threshold) {}

  // Calls `visit(i, candidates)` in order for each of the detections `row_of(0)` to
  // `row_of(count - 1)` whose overlap with some of `objects` is at least the threshold. The
  // candidates come in order, and by their index in `objects`.
  template <class RowOf, class Visit>
  void run(std::span<const uint32_t> objects, size_t count, const RowOf& row_of,
           const Visit& visit) {
    load(objects);
    const bool is_indexed = objects.size() >= kMinIndexed && threshold_ > 0;
    if (is_indexed) {
      detections_.resize(count);
      for (size_t i = 0; i < count; ++i) detections_[i] = {.row = row_of(i)};
      index_objects(objects);
      search_ahead();
    }
    for (size_t i = 0; i < count; ++i) {
      const auto candidates =
          is_indexed ? recall(i) : compare(row_of(i), std::span(all_).first(objects.size()));
      if (!candidates.empty()) visit(i, candidates);
    }
  }

 private:
  static constexpr size_t kMinIndexed = 256;  // Fewer boxes are scanned as fast as searched.

  // A detection of an indexed group. Its candidates are `count` of `stored_`, from `first` on.
  struct Detection {
    static constexpr size_t kNotStored = SIZE_MAX;

    size_t first = kNotStored;
    uint32_t count = 0, row;
  };

  void load(std::span<const uint32_t> objects) {
    overlaps_->prepare(objects);
    found_.resize(objects.size());
    while (all_.size() < objects.size()) all_.push_back(all_.size());
  }

  std::span<Candidate> compare(uint32_t row, std::span<const uint32_t> among) {
    work_since_check_ += among.size() + 1;
    if (work_since_check_ > size_t{1} << 14) {
      work_since_check_ = 0;
      check_interrupt();
    }
    return {found_.data(), overlaps_->compare(row, among, threshold_, found_.data())};
  }

  void index_objects(std::span<const uint32_t> objects);
  void search_ahead();
  std::span<Candidate> search(uint32_t row);
  std::span<Candidate> recall(size_t i);

  const Geometry& geometry_;
  std::unique_ptr<Overlaps> overlaps_;
  double threshold_;
  Buffer<uint32_t> all_;  // 0, 1, 2, ...
  Buffer<Candidate> found_;
  size_t work_since_check_ = 0;

  ReachIndex index_;
  Buffer<uint32_t> indexed_rows_;  // The objects, in the order of the index.
  Buffer<Detection> detections_;
  Buffer<Reach> reaches_;
  Buffer<Candidate> stored_;
};

}  // namespace boxscore::detection

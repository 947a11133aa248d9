// A group is the objects and detections of one class in one image: the unit of matching.
#pragma once

#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "detection/inputs.hpp"

namespace boxscore::detection {

// Row numbers, sorted into buckets.
struct Buckets {
  std::span<const uint32_t> operator[](size_t bucket) const {
    return {rows.data() + starts[bucket], rows.data() + starts[bucket + 1]};
  }

  Buffer<uint32_t> starts, rows;
};

// The inputs by image, with the detections to be scored in order of falling score.
class SortedInputs {
 public:
  // Consecutive images, as one task for a thread.
  struct Block {
    size_t first_image, end_image;
    std::vector<uint32_t> class_sizes;  // How many detections of each class are scored.
  };

  // `cost` is roughly the nanoseconds that each row will need, which decides the number of threads.
  SortedInputs(const MatchInputs& inputs, const Selection& selection, size_t cost);

  const MatchInputs& inputs() const { return inputs_; }
  size_t classes() const { return class_mask_ == 0 ? 1 : inputs_.categories; }
  size_t class_of(int32_t category) const { return category & class_mask_; }
  size_t workers() const { return workers_; }
  const std::vector<Block>& blocks() const { return blocks_; }

  // In order of category, then of row.
  std::span<const uint32_t> objects(size_t image) const { return objects_[image]; }
  std::span<const uint32_t> detections(size_t image) const {
    return detections_[image].first(kept_[image]);
  }
  // The area ranges in which a detection exists, and is within the limits.
  uint32_t presence(uint32_t row) const { return presence_.empty() ? UINT32_MAX : presence_[row]; }
  // Rows of `inputs().not_exhaustive`.
  std::span<const uint32_t> not_exhaustive(size_t image) const { return not_exhaustive_[image]; }

 private:
  class Selector;

  const MatchInputs& inputs_;
  int32_t class_mask_;  // 0 maps every category to one class; all ones maps each to itself.
  size_t workers_;
  Buckets objects_, detections_, absent_, not_exhaustive_;
  Buffer<uint32_t> kept_, presence_;
  std::vector<Block> blocks_;
};

struct Group {
  std::span<const uint32_t> objects;
  std::vector<uint32_t> members;  // The caller's numbers for its detections, best first.
};

// Splits one image after another into groups. Keep one for each thread.
class GroupSplitter {
 public:
  explicit GroupSplitter(const SortedInputs& sorted)
      : sorted_(sorted), group_of_class_(sorted.classes(), 0), groups_(1) {}

  // Starts on an image, with a group for each class that has objects in it.
  void start(size_t image);
  void add(size_t class_index, uint32_t member) {
    groups_[group_of_class_[class_index]].members.push_back(member);
  }
  std::span<const Group> groups() const { return {groups_.data() + 1, used_ - 1}; }

 private:
  size_t class_of_object(uint32_t row) const {
    return sorted_.class_of(sorted_.inputs().objects.category[row]);
  }

  const SortedInputs& sorted_;
  std::vector<uint32_t> group_of_class_;
  // The first collects the detections of classes without objects, so `add` needs no branch.
  std::vector<Group> groups_;
  size_t used_ = 1;
};

}  // namespace boxscore::detection

// Replacing each group of overlapping boxes by one: non-maximum merging and weighted box fusion.
#pragma once

#include "boxes/selection.hpp"

namespace boxscore::boxes {

// A group's leader is its best box. Groups are numbered by the descending score of their leaders,
// with ties in input order.
template <class T>
struct BoxGroups {
  Buffer<T> boxes_xyxy;      // The box that replaces each group.
  Buffer<int64_t> leaders;   // The index of each group's leader.
  Buffer<int64_t> group_of;  // The group of each input box.
};

// For both functions, every box must be a candidate, and `max_output` must be no limit.

// Groups each box that nms keeps with those that it suppresses. The group's box starts as the
// leader, and grows around each member in turn if their overlap still passes the threshold.
template <class T>
BoxGroups<T> merge_boxes(const T* boxes_xyxy, NmsInputs inputs, NmsThreshold threshold);

// Puts each box, best first, into the group whose box it overlaps most, if that IoU is above the
// threshold. A group's box is the mean of its members so far, weighted by their scores, which must
// not be negative.
BoxGroups<double> fuse_boxes(const double* boxes_xyxy, NmsInputs inputs, double iou_threshold);

}  // namespace boxscore::boxes

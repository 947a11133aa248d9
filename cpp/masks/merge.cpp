#include "masks/merge.hpp"

#include <numeric>

namespace boxscore::masks {
namespace {

// A union of masks is the union of their foregrounds, and an intersection is the complement of the
// union of their backgrounds. So both unite intervals. During a merge, each mask is a list of its
// intervals, as start, end, start, end and so on, terminated by kDone.
constexpr uint32_t kDone = UINT32_MAX;  // Only an empty interval could start there.

// Replaces the last two lists, which begin at `first` and `second`, by their union.
void unite_last_two(Buffer<uint32_t>& lists, size_t first, size_t second) {
  const size_t end = lists.size();
  lists.resize(end + (end - first) + 1);
  const uint32_t *a = &lists[first], *b = &lists[second];
  uint32_t* out = &lists[end];
  uint32_t covered_to = 0;
  *out++ = 0;
  // A branch on whether there is a gap would be mispredicted. So the gap is always written, and
  // the output advances only if it is not empty.
  const auto take = [&](const uint32_t*& interval) {
    const uint32_t start = interval[0], stop = interval[1];
    out[0] = covered_to;
    out[1] = start;
    out += start > covered_to ? 2 : 0;
    covered_to = std::max(covered_to, stop);
    interval += 2;
  };
  while (true) {
    while (*a < *b) take(a);
    if (*b == kDone) break;
    take(b);
  }
  *out++ = covered_to;
  *out++ = kDone;
  lists.resize(std::copy(&lists[end], out, &lists[first]) - lists.data());
}

// Appends the united intervals of the masks [begin, end). Merging by halves, rather than one mask
// at a time, avoids quadratic time.
void append_intervals(size_t begin, size_t end, Merge how, Buffer<uint32_t>& lists,
                      const std::function<void(size_t)>& append) {
  const size_t first = lists.size();
  if (end - begin == 1) {
    if (how == Merge::intersect) lists.push_back(0);
    append(begin);
    std::partial_sum(lists.data() + first, lists.data() + lists.size(), lists.data() + first);
    if ((lists.size() - first) % 2 != 0) lists.pop_back();
    lists.push_back(kDone);
    return;
  }
  const size_t middle = begin + (end - begin) / 2;
  append_intervals(begin, middle, how, lists, append);
  const size_t second = lists.size();
  append_intervals(middle, end, how, lists, append);
  unite_last_two(lists, first, second);
}

}  // namespace

void changes_to_runs(Buffer<uint32_t>& runs, size_t first, MaskSize size) {
  uint32_t* const begin = runs.data() + first;
  uint32_t* out = begin;
  uint32_t position = 0;
  for (const uint32_t change : std::span(runs).subspan(first)) {
    if (change == position && out != begin) {
      position -= *--out;
    } else {
      *out++ = change - position;
      position = change;
    }
  }
  const bool is_complete = position == size.pixels() && out != begin;
  runs.resize(out - runs.data());
  if (!is_complete) runs.push_back(size.pixels() - position);
}

void append_merged(size_t count, MaskSize size, Merge how, Buffer<uint32_t>& runs,
                   const std::function<void(size_t)>& append) {
  if (count == 1) return append(0);
  const size_t first = runs.size();
  if (how == Merge::intersect) runs.push_back(0);  // The foreground lies between the intervals.
  append_intervals(0, count, how, runs, append);
  runs.pop_back();
  changes_to_runs(runs, first, size);
}

}  // namespace boxscore::masks

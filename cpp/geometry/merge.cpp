#include "geometry/merge.hpp"

namespace boxscore::geometry {
namespace {

// Walks the runs that decide a merge by themselves: foreground for a union, and background for an
// intersection. The result has them wherever either mask does.
struct DecidingRuns {
  static constexpr uint32_t kDone = UINT32_MAX;  // Only an empty run could start there.

  Runs rest;
  uint32_t start = 0, end = 0;

  DecidingRuns(Runs mask, Merge how) : rest(mask) {
    if (how == Merge::unite || mask.empty()) return;
    end = mask.front();
    rest = mask.subspan(1);
  }

  void advance() {
    if (rest.size() < 2) {
      start = kDone;
      return;
    }
    start = end + rest[0];
    end = start + rest[1];
    rest = rest.subspan(2);
  }
};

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

void merge_last_two(Buffer<uint32_t>& runs, size_t first, size_t second, MaskSize size, Merge how) {
  const size_t end = runs.size();
  runs.resize(end + (end - first) + 5);  // Two changes a deciding run, and a few at the start.
  uint32_t* const data = runs.data();
  uint32_t* change = data + end;
  if (how == Merge::intersect) *change++ = 0;

  uint32_t from = 0, to = 0;  // The stretch being gathered.
  const auto take = [&](DecidingRuns& mask) {
    if (mask.start > to) {
      *change++ = from;
      *change++ = to;
      from = mask.start;
    }
    to = std::max(to, mask.end);
    mask.advance();
  };
  DecidingRuns a({data + first, data + second}, how), b({data + second, data + end}, how);
  while (true) {
    while (a.start < b.start) take(a);
    if (b.start == DecidingRuns::kDone) break;
    take(b);
  }
  *change++ = from;
  *change++ = to;
  runs.resize(std::copy(data + end, change, data + first) - data);
  changes_to_runs(runs, first, size);
}

}  // namespace boxscore::geometry

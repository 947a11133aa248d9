#include "geometry/merge.hpp"

#include <numeric>

namespace boxscore {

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
  if (size.pixels() == 0) return runs.resize(second);
  const size_t end = runs.size();
  runs.resize(end + (end - first));
  uint32_t* const data = runs.data();
  std::partial_sum(data + first, data + second, data + first);
  std::partial_sum(data + second, data + end, data + second);

  // Both lists of changes end with the image, so the walk needs no other bound.
  const size_t needed = how == Merge::unite ? 1 : 2;
  size_t a = first, b = second, out = end;
  bool was_inside = false;
  for (uint32_t at = 0; (at = std::min(data[a], data[b])) < size.pixels();) {
    a += data[a] == at;
    b += data[b] == at;
    const bool is_inside = (a - first) % 2 + (b - second) % 2 >= needed;
    data[out] = at;
    out += is_inside != was_inside;
    was_inside = is_inside;
  }
  runs.resize(std::copy(data + end, data + out, data + first) - data);
  changes_to_runs(runs, first, size);
}

}  // namespace boxscore

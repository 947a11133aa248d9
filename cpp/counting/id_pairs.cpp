#include "counting/id_pairs.hpp"

#include <algorithm>
#include <compare>
#include <utility>

#include "counting/runs.hpp"
#include "parallel.hpp"

namespace boxscore::counting {
namespace {

struct Pair {
  int64_t truth, predicted, pixels;

  auto operator<=>(const Pair&) const = default;
};

// A hash table with linear probing, at most a quarter full. A slot without pixels is free.
class alignas(64) PairCounts {
 public:
  void add(const Pair& pair) {
    Pair& slot = find(pair);
    if (slot.pixels == 0) [[unlikely]] {
      return insert(slot, pair);
    }
    slot.pixels += pair.pixels;
  }

  std::vector<Pair> pairs() const {
    std::vector<Pair> used;
    used.reserve(size_);
    for (const Pair& slot : slots_) {
      if (slot.pixels > 0) used.push_back(slot);
    }
    return used;
  }

 private:
  Pair& find(const Pair& pair) {
    const uint64_t hash = static_cast<uint64_t>(pair.truth) * 0x9E3779B97F4A7C15U +
                          static_cast<uint64_t>(pair.predicted) * 0xC2B2AE3D27D4EB4FU;
    for (size_t at = hash >> (64 - bits_);; at = (at + 1) & ((size_t{1} << bits_) - 1)) {
      Pair& slot = slots_[at];
      if (slot.truth == pair.truth && slot.predicted == pair.predicted) return slot;
      if (slot.pixels == 0) return slot;
    }
  }

  [[gnu::noinline]] void insert(Pair& slot, Pair pair) {
    slot = pair;
    if (4 * ++size_ <= slots_.size()) return;
    const std::vector<Pair> used = pairs();
    slots_.assign(size_t{1} << ++bits_, {});
    for (const Pair& moved : used) find(moved) = moved;
  }

  unsigned bits_ = 9;
  size_t size_ = 0;
  std::vector<Pair> slots_ = std::vector<Pair>(size_t{1} << bits_);
};

int64_t id_at(Labels ids, size_t pixel) {
  return simd::with_type(ids,
                         [&](const auto* typed) { return static_cast<int64_t>(typed[pixel]); });
}

}  // namespace

std::vector<int64_t> count_id_pairs(Labels truth, Labels predicted, size_t pixels,
                                    bool use_threads) {
  const size_t workers = use_threads ? workers_for(pixels, kPixelsPerThread) : 1;
  std::vector<PairCounts> counts(workers);
  parallel_blocks(
      pixels, kPixelsPerThread / 4, workers, [&](size_t begin, size_t end, size_t worker) {
        PairCounts& own = counts[worker];
        const auto add = [&own, truth, predicted](size_t pixel, size_t length) {
          own.add({id_at(truth, pixel), id_at(predicted, pixel), static_cast<int64_t>(length)});
        };
        for (size_t first = begin; first < end; first += kBlockPixels) {
          for_each_run(truth, predicted, first, std::min(kBlockPixels, end - first), add);
        }
      });

  for (size_t worker = 1; worker < workers; ++worker) {
    for (const Pair& pair : counts[worker].pairs()) counts[0].add(pair);
  }
  std::vector<Pair> pairs = counts[0].pairs();
  std::sort(pairs.begin(), pairs.end());
  std::vector<int64_t> flat;
  flat.reserve(3 * pairs.size());
  for (const Pair& pair : pairs) flat.insert(flat.end(), {pair.truth, pair.predicted, pair.pixels});
  return flat;
}

}  // namespace boxscore::counting

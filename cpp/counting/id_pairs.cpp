#include "counting/id_pairs.hpp"

#include <algorithm>
#include <bit>
#include <compare>

#include "parallel.hpp"
#include "simd/dispatch.hpp"

namespace boxscore::counting {
namespace {

using simd::kBlockPixels, simd::Labels;

constexpr size_t kPixelsPerTask = size_t{1} << 15U, kPixelsPerThread = size_t{1} << 18U;

struct Pair {
  int64_t truth, predicted, pixels;

  auto operator<=>(const Pair&) const = default;
};

// A hash table with linear probing, at most an eighth full. A slot without pixels is free.
class alignas(64) PairCounts {
 public:
  void add(const Pair& pair) {
    Pair& slot = find(pair);
    if (slot.pixels > 0) {
      slot.pixels += pair.pixels;
    } else {
      insert(slot, pair);
    }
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
    if (8 * ++size_ <= slots_.size()) return;
    const std::vector<Pair> used = pairs();
    slots_.assign(size_t{1} << ++bits_, {});
    for (const Pair& moved : used) find(moved) = moved;
  }

  unsigned bits_ = 10;
  size_t size_ = 0;
  std::vector<Pair> slots_ = std::vector<Pair>(size_t{1} << bits_);
};

}  // namespace

std::vector<int64_t> count_id_pairs(Labels truth, Labels predicted, size_t pixels,
                                    bool use_threads) {
  const size_t workers = use_threads ? workers_for(pixels, kPixelsPerThread) : 1;
  std::vector<PairCounts> counts(workers);
  parallel_blocks(pixels, kPixelsPerTask, workers, [&](size_t begin, size_t end, size_t worker) {
    const auto find_runs = simd::kernels<simd::LabelKernels>().find_runs;
    simd::Runs runs;
    for (size_t first = begin; first < end; first += kBlockPixels) {
      const size_t count = std::min(kBlockPixels, end - first);
      find_runs({starting_at(truth, first), starting_at(predicted, first)}, count, count, runs);
      for (size_t run = 0; run < runs.count; ++run) {
        counts[worker].add({runs.labels[0][run], runs.labels[1][run], runs.lengths[run]});
      }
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

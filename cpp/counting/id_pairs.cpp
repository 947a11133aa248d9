#include "counting/id_pairs.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

#include "base/parallel.hpp"

namespace boxscore::counting {
namespace {

using simd::kBlockPixels;

constexpr size_t kPixelsPerTask = size_t{1} << 15U;
constexpr size_t kPixelsPerThread = size_t{1} << 18U;

// A helper thread that has found more pairs moves them to a shared table. Otherwise, on a noisy
// map, every thread would end up with a copy of nearly all pairs.
constexpr size_t kMaxPairsPerThread = 1024;

// A hash table with linear probing, at most an eighth full. A slot without pixels is free.
class alignas(64) PairCounts {
 public:
  size_t size() const { return size_; }

  void add(const IdPair& pair) {
    IdPair& slot = find(pair);
    if (slot.pixels > 0) {
      slot.pixels += pair.pixels;
    } else {
      insert(slot, pair);
    }
  }

  // Adds the pairs of `other`, and leaves it empty.
  void take_from(PairCounts& other) {
    for (const IdPair& pair : other.pairs()) add(pair);
    other = PairCounts();
  }

  Buffer<IdPair> pairs() const {
    Buffer<IdPair> used;
    used.reserve(size_);
    for (const IdPair& slot : slots_) {
      if (slot.pixels > 0) used.push_back(slot);
    }
    return used;
  }

 private:
  IdPair& find(const IdPair& pair) {
    const uint64_t hash = static_cast<uint64_t>(pair.truth) * 0x9E3779B97F4A7C15U +
                          static_cast<uint64_t>(pair.predicted) * 0xC2B2AE3D27D4EB4FU;
    const size_t index_mask = (size_t{1} << bits_) - 1;
    for (size_t index = hash >> (64 - bits_);; index = (index + 1) & index_mask) {
      IdPair& slot = slots_[index];
      if (slot.truth == pair.truth && slot.predicted == pair.predicted) return slot;
      if (slot.pixels == 0) return slot;
    }
  }

  // New pairs are rare, so this is kept out of the loop that calls `add`.
  [[gnu::noinline]] void insert(IdPair& slot, IdPair pair) {
    slot = pair;
    ++size_;
    if (8 * size_ <= slots_.size()) return;
    const Buffer<IdPair> used = pairs();
    ++bits_;
    slots_.assign(size_t{1} << bits_, {});
    for (const IdPair& moved : used) find(moved) = moved;
  }

  unsigned bits_ = 10;
  size_t size_ = 0;
  std::vector<IdPair> slots_ = std::vector<IdPair>(size_t{1} << bits_);
};

}  // namespace

Buffer<IdPair> count_id_pairs(IdMap truth, IdMap predicted, size_t pixels, bool use_threads) {
  const size_t workers = use_threads ? workers_for(pixels, kPixelsPerThread) : 1;
  std::vector<PairCounts> by_worker(workers);
  std::mutex total_lock;
  PairCounts total;
  parallel_blocks(pixels, kPixelsPerTask, workers, [&](size_t begin, size_t end, size_t worker) {
    PairCounts& counts = by_worker[worker];
    const auto add_run = [&](int64_t true_id, int64_t predicted_id, int64_t length) {
      counts.add({true_id, predicted_id, length});
    };
    for (size_t first = begin; first < end; first += kBlockPixels) {
      for_each_id_run(truth, predicted, first, std::min(first + kBlockPixels, end), add_run);
      if (worker > 0 && counts.size() > kMaxPairsPerThread) {
        const std::scoped_lock guard(total_lock);
        total.take_from(counts);
      }
    }
  });

  for (PairCounts& counts : by_worker) total.take_from(counts);
  Buffer<IdPair> pairs = total.pairs();
  std::sort(pairs.begin(), pairs.end());
  return pairs;
}

}  // namespace boxscore::counting

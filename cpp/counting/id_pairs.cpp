#include "counting/id_pairs.hpp"

#include <algorithm>
#include <bit>
#include <compare>

#include "base/parallel.hpp"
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

void count_block(IdMap truth, IdMap predicted, size_t first, size_t count, PairCounts& counts) {
  const auto& kernels = simd::kernels<simd::LabelKernels>();
  const auto ids_of = [&](IdMap map, uint32_t* room) {
    const Labels block = starting_at(map.labels, first);
    if (!map.is_colour) return block;
    kernels.colour_ids(static_cast<const uint8_t*>(block.data), count, block.bytes, room);
    return Labels{room, sizeof *room, false};
  };
  alignas(64) uint32_t rooms[2][kBlockPixels];
  simd::Runs runs;
  const Labels maps[] = {ids_of(truth, rooms[0]), ids_of(predicted, rooms[1])};
  kernels.find_runs(maps, count, count, runs);
  alignas(64) int64_t ids[2][kBlockPixels];
  for (size_t side = 0; side < 2; ++side) kernels.pick_widened(maps[side], runs, ids[side]);
  for (size_t run = 0; run < runs.count; ++run) {
    counts.add({ids[0][run], ids[1][run], runs.lengths[run]});
  }
}

}  // namespace

std::vector<int64_t> count_id_pairs(IdMap truth, IdMap predicted, size_t pixels, bool use_threads) {
  const size_t workers = use_threads ? workers_for(pixels, kPixelsPerThread) : 1;
  std::vector<PairCounts> counts(workers);
  parallel_blocks(pixels, kPixelsPerTask, workers, [&](size_t begin, size_t end, size_t worker) {
    for (size_t first = begin; first < end; first += kBlockPixels) {
      count_block(truth, predicted, first, std::min(kBlockPixels, end - first), counts[worker]);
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

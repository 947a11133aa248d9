// Masks are stored column by column, and maps row by row. A band is the same along both axes, so
// each region is traced as a mask of the transposed image.
#include "counting/bands.hpp"

#include <vector>

#include "masks/boundary.hpp"
#include "masks/merge.hpp"

namespace boxscore::counting {
namespace {

constexpr int32_t kNoRegion = -1;

// Splits a map into the masks of its regions, from its runs in order.
class RegionMasks {
 public:
  void add_run(int32_t region, uint32_t start) {
    if (region == current_) return;
    if (current_ != kNoRegion) masks_[current_].push_back(start);
    if (region != kNoRegion) mask(region).push_back(start);
    current_ = region;
  }

  // Call this after the last run. Until then, each mask holds the pixels at which it changes.
  void finish(masks::MaskSize size) {
    for (Buffer<uint32_t>& changes : masks_) {
      if (!changes.empty()) masks::changes_to_runs(changes, 0, size);
    }
  }

  // It has no runs at all if the region has no pixels.
  Buffer<uint32_t>& mask(size_t region) {
    if (region >= masks_.size()) masks_.resize(region + 1);
    return masks_[region];
  }

 private:
  std::vector<Buffer<uint32_t>> masks_;
  int32_t current_ = kNoRegion;
};

int64_t area(masks::Runs mask) {
  int64_t pixels = 0;
  for (size_t run = 1; run < mask.size(); run += 2) pixels += mask[run];
  return pixels;
}

int64_t shared_area(masks::Runs a, masks::Runs b) {
  return a.empty() || b.empty() ? 0 : masks::shared_area(a, b);
}

}  // namespace

Buffer<BandOverlap> count_band_overlaps(const RegionMap& truth, const RegionMap& predicted,
                                        std::span<const RegionPair> pairs,
                                        const BandOptions& options) {
  const masks::MaskSize transposed{options.size.width, options.size.height};
  RegionMasks true_masks, predicted_masks;
  uint32_t start = 0;
  const auto add_run = [&](int64_t true_id, int64_t predicted_id, uint32_t length) {
    const int32_t true_region = truth.regions.find(true_id, kNoRegion);
    const bool is_cut = options.void_cuts_predictions && true_region == options.void_region;
    true_masks.add_run(true_region, start);
    predicted_masks.add_run(is_cut ? kNoRegion : predicted.regions.find(predicted_id, kNoRegion),
                            start);
    start += length;
  };
  for_each_id_run(truth.ids, predicted.ids, 0, transposed.pixels(), add_run);
  true_masks.finish(transposed);
  predicted_masks.finish(transposed);

  masks::BoundaryTracer tracer(options.dilation_ratio);
  const auto trace = [&](masks::Runs mask, Buffer<uint32_t>& band) {
    band.clear();
    if (!mask.empty()) tracer.append_runs(mask, transposed, band);
  };
  Buffer<uint32_t> true_band, predicted_band;
  Buffer<BandOverlap> overlaps;
  for (const RegionPair pair : pairs) {
    trace(true_masks.mask(pair.truth), true_band);
    trace(predicted_masks.mask(pair.predicted), predicted_band);
    const int64_t intersection = shared_area(true_band, predicted_band);
    const int64_t on_void = options.void_cuts_predictions
                                ? 0
                                : shared_area(true_masks.mask(options.void_region), predicted_band);
    const int64_t union_area = area(true_band) + area(predicted_band) - intersection - on_void;
    overlaps.push_back({intersection, union_area});
  }
  return overlaps;
}

}  // namespace boxscore::counting

#include "masks/mask_list.hpp"

#include "base/parallel.hpp"
#include "masks/boundary.hpp"
#include "masks/polygon.hpp"

namespace boxscore::masks {
namespace {

// Each of these is about 100 microseconds of work, the least that is worth starting a thread for.
constexpr size_t kPixelsPerThread = size_t{1} << 22;
constexpr size_t kCharactersPerThread = size_t{1} << 17;
constexpr size_t kCoordinatesPerThread = size_t{1} << 13;
constexpr size_t kBoundaryRunsPerThread = size_t{1} << 14;
constexpr size_t kMergedRunsPerThread = size_t{1} << 16;
constexpr size_t kPairedRunsPerThread = size_t{1} << 20;

constexpr size_t kUsualRuns = 4096;

size_t total_runs(const MaskList& masks) {
  size_t total = 0;
  for (const Mask& mask : masks) total += mask.runs.size();
  return total;
}

// Returns how many threads may build masks from `count` inputs. A thread's scratch memory is
// several times the size of its mask, so this keeps the scratch of all threads near the size of all
// masks.
size_t max_building_threads(size_t count) {
  constexpr size_t kMasksPerThread = 8, kAlwaysAllowed = 4;
  return std::max(kAlwaysAllowed, count / kMasksPerThread);
}

// Calls `run(begin, end)` over [0, count), in blocks of about half of `work_per_thread`.
template <class Run>
void for_each_block(size_t count, size_t work, size_t work_per_thread, const Run& run,
                    size_t max_threads = SIZE_MAX) {
  const size_t block = count / (2 * work / work_per_thread + 1) + 1;
  parallel_blocks(count, block, std::min(max_threads, workers_for(work, work_per_thread)),
                  [&](size_t begin, size_t end, size_t /*worker*/) { run(begin, end); });
}

// Builds and checks `count` masks. `make(index, runs)` appends the runs of one, and returns its
// size. Each block of masks uses its own copy of `make`, which may therefore hold scratch memory.
template <class Make>
MaskList make_masks(size_t count, size_t work, size_t work_per_thread, std::string_view name,
                    const Make& make) {
  MaskList masks(count);
  const auto make_block = [&](size_t begin, size_t end) {
    Make own = make;
    Buffer<uint32_t> runs;
    runs.reserve(kUsualRuns);
    for (size_t index = begin; index < end; ++index) {
      with_error_context(name, index, [&] {
        runs.clear();
        const MaskSize size = own(index, runs);
        masks[index] = {size, measure_runs(runs, size), runs};
      });
    }
  };
  for_each_block(count, work, work_per_thread, make_block, max_building_threads(count));
  return masks;
}

Mask merge_on_one_thread(std::span<const Mask> masks, MaskSize size, Merge how) {
  Buffer<uint32_t> runs;
  runs.reserve(kUsualRuns);
  append_merged(masks.size(), size, how, runs, [&](size_t index) {
    if (index % 64 == 63) check_interrupt();
    extend(runs, masks[index].runs);
  });
  return {size, measure_runs(runs, size), std::move(runs)};
}

void check_same_size(MaskSize a, MaskSize b) {
  if (a == b) return;
  throw_input_error("masks must have one size, got ", a.height, " x ", a.width, " and ", b.height,
                    " x ", b.width);
}

}  // namespace

MaskList masks_from_rles(std::span<const RawRle> rles, std::string_view name) {
  size_t characters = 0;
  for (const RawRle& rle : rles) characters += rle.text.size() + rle.numbers.size();
  const auto read = [&](size_t index, Buffer<uint32_t>& runs) {
    const RawRle& rle = rles[index];
    runs = rle.numbers;
    if (runs.empty()) append_string_counts(rle.text, runs);
    return rle.size;
  };
  return make_masks(rles.size(), characters, kCharactersPerThread, name, read);
}

MaskList masks_from_polygons(const Polygons& polygons, MaskSize size) {
  const auto draw = [&, tool = PolygonRasterizer()](size_t index, Buffer<uint32_t>& runs) mutable {
    const size_t first = polygons.first_part[index], parts = polygons.first_part[index + 1] - first;
    const auto offsets = std::span(polygons.first_coordinate).subspan(first, parts + 1);
    tool.append_runs(polygons.coordinates.data(), offsets, size, runs);
    return size;
  };
  return make_masks(polygons.first_part.size() - 1, polygons.coordinates.size(),
                    kCoordinatesPerThread, "polygons", draw);
}

MaskList masks_from_pixels(const uint8_t* pixels, size_t count, MaskSize size, PixelOrder order) {
  const auto encode = [&, tool = DenseEncoder()](size_t index, Buffer<uint32_t>& runs) mutable {
    tool.append_runs(pixels + index * size.pixels(), size, order, runs);
    return size;
  };
  return make_masks(count, count * size.pixels(), kPixelsPerThread, "masks", encode);
}

MaskList mask_boundaries(const MaskList& masks, double dilation_ratio) {
  const auto trace = [&, tool = BoundaryTracer(dilation_ratio)](size_t index,
                                                                Buffer<uint32_t>& runs) mutable {
    tool.append_runs(masks[index].runs, masks[index].size, runs);
    return masks[index].size;
  };
  return make_masks(masks.size(), total_runs(masks), kBoundaryRunsPerThread, "masks", trace);
}

MaskSize common_size(const MaskList& masks) {
  for (const Mask& mask : masks) check_same_size(masks.front().size, mask.size);
  return masks.empty() ? MaskSize{} : masks.front().size;
}

Mask merge_masks(const MaskList& masks, Merge how) {
  const MaskSize size = common_size(masks);
  if (masks.empty()) return {};
  const size_t count = masks.size();
  const size_t workers = workers_for(total_runs(masks), kMergedRunsPerThread);
  // Each thread merges a slice of the list, and their results are then merged.
  MaskList slices(std::min({count, workers, max_building_threads(count)}));
  if (slices.size() == 1) return merge_on_one_thread(masks, size, how);
  parallel_for(slices.size(), slices.size(), [&](size_t slice, size_t /*worker*/) {
    const size_t begin = count * slice / slices.size(), end = count * (slice + 1) / slices.size();
    slices[slice] = merge_on_one_thread(std::span(masks).subspan(begin, end - begin), size, how);
  });
  return merge_on_one_thread(slices, size, how);
}

void paint_masks(const MaskList& masks, PixelOrder order, std::span<uint8_t> pixels) {
  const MaskSize size = common_size(masks);
  for_each_block(masks.size(), pixels.size(), kPixelsPerThread, [&](size_t begin, size_t end) {
    for (size_t index = begin; index < end; ++index) {
      paint(masks[index].runs, size, order, pixels.data() + index * size.pixels());
    }
  });
}

Buffer<double> mask_overlaps(const MaskList& detections, const MaskList& objects,
                             std::span<const bool> is_crowd) {
  Buffer<double> overlaps(detections.size() * objects.size());
  if (overlaps.empty()) return overlaps;
  check_same_size(common_size(detections), common_size(objects));
  const size_t work =
      total_runs(detections) * objects.size() + total_runs(objects) * detections.size();
  for_each_block(detections.size(), work, kPairedRunsPerThread, [&](size_t begin, size_t end) {
    double* out = &overlaps[begin * objects.size()];
    for (const Mask& detection : std::span(detections).subspan(begin, end - begin)) {
      for (size_t column = 0; column < objects.size(); ++column) {
        const Mask& object = objects[column];
        const bool may_overlap = max_shared_area(detection.extent, object.extent) > 0;
        const uint32_t shared = may_overlap ? shared_area(detection.runs, object.runs) : 0;
        *out++ = mask_overlap(shared, detection.extent.area, object.extent.area, is_crowd[column]);
      }
    }
  });
  return overlaps;
}

}  // namespace boxscore::masks

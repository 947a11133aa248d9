// Masks are decoded only where they may have a partner: areas and bounding boxes rule out most
// pairs.
#include <optional>

#include "base/parallel.hpp"
#include "detection/geometries.hpp"
#include "masks/boundary.hpp"
#include "masks/polygon.hpp"

namespace boxscore::detection {
namespace {

using masks::BoundaryTracer;
using masks::MaskExtent;
using masks::MaskSize;

// Turns entries of any form into runs. Keep one for each thread.
class MaskDecoder {
 public:
  explicit MaskDecoder(const MaskColumn& masks) : masks_(masks) {}

  MaskSize size(size_t row) const {
    return masks::checked_mask_size(masks_.entries[row].height, masks_.entries[row].width);
  }

  MaskExtent append_runs(size_t row, Buffer<uint32_t>& runs) {
    const MaskEntry& entry = masks_.entries[row];
    if (entry.form == MaskEntry::kCompressed)
      return append_string_runs(text(entry), size(row), runs);
    unpacked_.resize(entry.end - entry.begin);
    const std::span numbers = masks_.numbers.read(entry.begin, unpacked_);
    const size_t first = runs.size();
    if (entry.form == MaskEntry::kCounts) {
      append_counts(numbers, runs);
    } else {
      append_polygons(numbers, size(row), runs);
    }
    return measure_runs(std::span(runs).subspan(first), size(row));
  }

  // Does the same for a mask that has been measured, and so needs no checks.
  void append_measured_runs(size_t row, Buffer<uint32_t>& runs) {
    const MaskEntry& entry = masks_.entries[row];
    if (entry.form == MaskEntry::kCompressed) return masks::append_string_counts(text(entry), runs);
    append_runs(row, runs);
  }

  MaskExtent measure(size_t row) {
    const MaskEntry& entry = masks_.entries[row];
    if (entry.form == MaskEntry::kCompressed) return measure_string(text(entry), size(row));
    runs_.clear();
    return append_runs(row, runs_);
  }

 private:
  std::string_view text(const MaskEntry& entry) const {
    return {masks_.text.data() + entry.begin, static_cast<size_t>(entry.end - entry.begin)};
  }

  static void append_counts(std::span<const double> counts, Buffer<uint32_t>& runs) {
    for (const double count : counts) {
      if (!(count >= 0 && count <= UINT32_MAX) || static_cast<uint32_t>(count) != count) {
        throw_input_error("counts must be whole numbers of pixels, got ", count);
      }
      runs.push_back(static_cast<uint32_t>(count));
    }
  }

  void append_polygons(std::span<const double> numbers, MaskSize size, Buffer<uint32_t>& runs) {
    coordinates_.clear();
    offsets_.assign(1, 0);
    while (!numbers.empty()) {
      const auto length = static_cast<size_t>(numbers[0]);
      extend(coordinates_, numbers.subspan(1, length));
      offsets_.push_back(coordinates_.size());
      numbers = numbers.subspan(1 + length);
    }
    rasterizer_.append_runs(coordinates_.data(), offsets_, size, runs);
  }

  MaskColumn masks_;
  masks::PolygonRasterizer rasterizer_;
  Buffer<double> unpacked_, coordinates_;
  std::vector<size_t> offsets_;
  Buffer<uint32_t> runs_;
};

void prefetch_mask(const MaskColumn& masks, size_t row) {
  const MaskEntry& entry = masks.entries[row];
  if (entry.form == MaskEntry::kCompressed) {
    prefetch_bytes(masks.text.data(), entry.begin, entry.end);
  } else {
    const size_t item_bytes = masks.numbers.item_bytes();
    prefetch_bytes(masks.numbers.data(), entry.begin * item_bytes, entry.end * item_bytes);
  }
}

template <class Work>
auto with_row_in_errors(size_t row, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw RecordError(error.what(), row);
  }
}

class MaskOverlaps final : public Overlaps {
 public:
  MaskOverlaps(const MaskColumn& objects, std::span<const bool> is_crowd,
               const MaskColumn& detections, std::span<const MaskExtent> detection_extents,
               double boundary_ratio)
      : object_decoder_(objects),
        detection_decoder_(detections),
        is_crowd_(is_crowd),
        detection_extents_(detection_extents) {
    if (boundary_ratio > 0) tracer_.emplace(boundary_ratio);
  }

 private:
  void prepare(std::span<const uint32_t> objects) override {
    rows_ = objects;
    if (objects_.size() < objects.size()) objects_.resize(objects.size());
    for (size_t i = 0; i < objects.size(); ++i) {
      with_row_in_errors(objects[i], [&] {
        objects_[i].start(object_decoder_.size(objects[i]));
        objects_[i].extent = object_decoder_.append_runs(objects[i], objects_[i].runs);
      });
    }
  }

  size_t compare(uint32_t detection, std::span<const uint32_t> among, double threshold,
                 Candidate* out) override {
    const MaskExtent& extent = detection_extents_[detection];
    detection_.start(detection_decoder_.size(detection));
    size_t found = 0;
    for (const uint32_t i : among) {
      Mask& object = objects_[i];
      const bool is_crowd = is_crowd_[rows_[i]];
      const auto overlap_of = [&](uint32_t shared) {
        return masks::mask_overlap(shared, extent.area, object.extent.area, is_crowd);
      };
      double overlap = overlap_of(max_shared_area(extent, object.extent));
      if (overlap >= threshold && overlap > 0) {
        if (detection_.runs.empty())
          detection_decoder_.append_measured_runs(detection, detection_.runs);
        overlap = overlap_of(masks::shared_area(detection_.runs, object.runs));
      }
      // Boundary AP takes the lesser of the two IoUs, except against a crowd.
      if (tracer_ && overlap >= threshold && overlap > 0 && !is_crowd) {
        overlap = std::min(
            overlap, with_row_in_errors(rows_[i], [&] { return boundary_iou(*tracer_, object); }));
      }
      if (overlap >= threshold) out[found++] = {i, overlap};
    }
    return found;
  }

  Reach object_reach(uint32_t i, double /*threshold*/) const override {
    return {bounds_of(objects_[i].extent), !is_crowd_[rows_[i]]};
  }

  Reach detection_reach(uint32_t detection, double /*threshold*/) const override {
    return {bounds_of(detection_extents_[detection]), /*is_iou=*/true};
  }

  static boxes::Bounds<double> bounds_of(const MaskExtent& extent) {
    return {1.0 * extent.x1, 1.0 * extent.y1, 1.0 * extent.x2, 1.0 * extent.y2, 1.0 * extent.area};
  }

  struct Mask {
    void start(MaskSize new_size) {
      runs.clear();
      band.clear();
      size = new_size;
    }

    void trace(BoundaryTracer& tracer) {
      if (!band.empty()) return;
      tracer.append_runs(runs, size, band);
      band_area = measure_runs(band, size).area;
    }

    MaskSize size{};
    MaskExtent extent{};
    Buffer<uint32_t> runs, band;
    uint32_t band_area = 0;
  };

  double boundary_iou(BoundaryTracer& tracer, Mask& object) {
    object.trace(tracer);
    detection_.trace(tracer);
    return masks::mask_overlap(masks::shared_area(detection_.band, object.band),
                               detection_.band_area, object.band_area, false);
  }

  MaskDecoder object_decoder_, detection_decoder_;
  std::span<const bool> is_crowd_;
  std::span<const MaskExtent> detection_extents_;
  std::optional<BoundaryTracer> tracer_;
  std::span<const uint32_t> rows_;
  std::vector<Mask> objects_;
  Mask detection_;
};

}  // namespace

Geometry mask_geometry(const MaskColumn& objects, std::span<const bool> is_crowd,
                       const MaskColumn& detections, std::span<const MaskExtent> detection_extents,
                       double boundary_ratio) {
  const auto make_overlaps = [=] {
    return std::make_unique<MaskOverlaps>(objects, is_crowd, detections, detection_extents,
                                          boundary_ratio);
  };
  const auto prefetch = [=](auto object_rows, auto detection_rows) {
    for (const uint32_t row : object_rows) prefetch_mask(objects, row);
    for (const uint32_t row : detection_rows) {
      prefetch_mask(detections, row);
      prefetch_row(detection_extents, row);
    }
  };
  return {{objects.entries, 1}, {detections.entries, 1}, 500, make_overlaps, prefetch};
}

std::optional<size_t> find_misfit(std::span<const MaskEntry> entries,
                                  std::span<const int32_t> images,
                                  std::span<const std::array<int64_t, 2>> image_sizes) {
  for (size_t row = 0; row < entries.size(); ++row) {
    if (images[row] < 0) continue;
    const MaskEntry& entry = entries[row];
    const auto [height, width] = image_sizes[images[row]];
    const bool fits = entry.form == MaskEntry::kPolygons
                          ? height >= 0
                          : entry.height == height && entry.width == width;
    if (!fits) return row;
  }
  return std::nullopt;
}

Buffer<MaskExtent> measure_masks(const MaskColumn& masks, std::span<const int64_t> rows) {
  constexpr size_t kBlock = 512;
  Buffer<MaskExtent> extents(rows.size());
  parallel_blocks(
      rows.size(), kBlock, workers_for(rows.size(), kBlock), [&](size_t begin, size_t end, size_t) {
        MaskDecoder decoder(masks);
        for (size_t i = begin; i < end; ++i)
          extents[i] = with_row_in_errors(rows[i], [&] { return decoder.measure(rows[i]); });
      });
  return extents;
}

}  // namespace boxscore::detection

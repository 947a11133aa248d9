// The interface between the matcher and a geometry, such as boxes or masks.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "base/buffer.hpp"
#include "base/errors.hpp"
#include "detection/prefetch.hpp"
#include "detection/reach_index.hpp"
#include "io/columns/coordinates.hpp"
#include "simd/candidate_kernels.hpp"

namespace boxscore::detection {

using simd::Candidate;

// Compares detections with the objects of one group after another, for one thread.
class Overlaps {
 public:
  virtual ~Overlaps() = default;

  // Starts on a group. `objects` are rows, and must stay valid until the next call.
  virtual void prepare(std::span<const uint32_t> objects) = 0;
  // Compares a detection with the objects whose rising indices in the group are `among`. Writes
  // those whose overlap is at least `threshold`, in order, and returns their number.
  virtual size_t compare(uint32_t detection, std::span<const uint32_t> among, double threshold,
                         Candidate* out) = 0;

  // These say how far a shape reaches at a positive threshold. `i` is an index in the group.
  virtual Reach object_reach(uint32_t i, double threshold) const = 0;
  virtual Reach detection_reach(uint32_t detection, double threshold) const = 0;
};

// Makes an `Overlaps` for each thread. It views the caller's columns, which must outlive it.
struct Geometry {
  // The column that Overlaps reads first, so that matching can fetch it ahead of time.
  struct Rows {
    template <class T>
    Rows(std::span<const T> column, size_t width)
        : size(column.size() / width), data(column.data()), stride(width * sizeof(T)) {}
    Rows(Coordinates column, size_t width)
        : size(column.size() / width), data(column.data()), stride(width * column.item_bytes()) {}
    void prefetch(size_t row) const { prefetch_bytes(data, row * stride, (row + 1) * stride); }

    size_t size;
    const void* data;
    size_t stride;
  };

  Rows objects, detections;
  size_t cost;  // Roughly the nanoseconds that a row takes to match.
  std::function<std::unique_ptr<Overlaps>()> make_overlaps;
  // If the rows only point to their shapes, this prefetches those of one image.
  std::function<void(std::span<const uint32_t> objects, std::span<const uint32_t> detections)>
      prefetch_shapes = nullptr;
};

// A fault in one row, which the caller can trace to a file and record.
struct RecordError : InputError {
  RecordError(const std::string& cause, size_t faulty_row) : InputError(cause), row(faulty_row) {}

  size_t row;
};

}  // namespace boxscore::detection

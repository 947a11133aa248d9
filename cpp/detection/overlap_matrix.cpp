#include "detection/overlap_matrix.hpp"

#include <limits>
#include <numeric>

#include "parallel.hpp"

namespace boxscore::detection {

Buffer<double> overlap_matrix(const Geometry& geometry) {
  constexpr double kAnyOverlap = std::numeric_limits<double>::denorm_min();
  constexpr size_t kBlock = 256, kPairsPerThread = size_t{1} << 17;
  Buffer<uint32_t> objects(geometry.objects.size);
  std::iota(objects.begin(), objects.end(), 0);
  Buffer<double> matrix(geometry.objects.size * geometry.detections.size, 0);

  const auto fill = [&](size_t begin, size_t end, size_t /*worker*/) {
    const auto overlaps = geometry.make_overlaps();
    overlaps->load(objects);
    Buffer<Candidate> found(objects.size());
    for (size_t detection = begin; detection < end; ++detection) {
      const size_t count = overlaps->find(detection, kAnyOverlap, found.data());
      for (const auto [object, overlap] : std::span(found).first(count)) {
        matrix[object * geometry.detections.size + detection] = overlap;
      }
    }
  };
  parallel_blocks(geometry.detections.size, kBlock, workers_for(matrix.size(), kPairsPerThread),
                  fill);
  return matrix;
}

}  // namespace boxscore::detection

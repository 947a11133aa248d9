#include "detection/geometries.hpp"

namespace boxscore::detection {
namespace {

class TableOverlaps final : public Overlaps {
 public:
  TableOverlaps(std::span<const double> values, std::span<const int64_t> columns,
                std::span<const int64_t> row_starts)
      : values_(values), columns_(columns), row_starts_(row_starts) {}

 private:
  void prepare(std::span<const uint32_t> objects) override { objects_ = objects; }

  size_t compare(uint32_t detection, std::span<const uint32_t> among, double threshold,
                 Candidate* out) override {
    size_t found = 0;
    for (const uint32_t i : among) {
      const auto at = static_cast<size_t>(row_starts_[detection] + columns_[objects_[i]]);
      if (at >= values_.size()) throw_input_error("the overlaps lack a row or a column");
      if (values_[at] >= threshold) out[found++] = {i, values_[at]};
    }
    return found;
  }

  // A table says nothing of where shapes lie.
  Reach object_reach(uint32_t /*i*/, double /*threshold*/) const override { return kEverywhere; }
  Reach detection_reach(uint32_t /*detection*/, double /*threshold*/) const override {
    return kEverywhere;
  }

  std::span<const double> values_;
  std::span<const int64_t> columns_, row_starts_;
  std::span<const uint32_t> objects_;
};

}  // namespace

Geometry table_geometry(std::span<const double> values, std::span<const int64_t> columns,
                        std::span<const int64_t> row_starts) {
  return {{columns, 1}, {row_starts, 1}, 20, [=] {
            return std::make_unique<TableOverlaps>(values, columns, row_starts);
          }};
}

}  // namespace boxscore::detection

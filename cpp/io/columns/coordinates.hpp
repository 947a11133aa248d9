// Coordinates, which take half the memory where that loses nothing.
//
// A packed number is a float32 that gives the original double when it is divided by the column's
// divisor. With 1, that holds for what a network computed in float32. With 1000, it holds for what
// was rounded to three decimals or fewer.
#pragma once

#include <array>
#include <span>

namespace boxscore {

inline constexpr std::array kDivisors{1.0, 1000.0};
// COCO's polygons have two decimals. They share a column with the run lengths of crowds, which are
// too large for float32 when multiplied by 1000.
inline constexpr std::array kMaskDivisors{1.0, 100.0};

// A view of doubles that may be packed. Packed ones are all finite.
class Coordinates {
 public:
  Coordinates(std::span<const double> values) : values_(values.data()), size_(values.size()) {}
  Coordinates(std::span<const float> packed, double divisor)
      : packed_(packed.data()), size_(packed.size()), divisor_(divisor) {}

  size_t size() const { return size_; }
  const void* data() const { return packed_ ? static_cast<const void*>(packed_) : values_; }
  size_t item_bytes() const { return packed_ ? sizeof(float) : sizeof(double); }

  // The values times their divisor, which are quicker to read and have the same signs.
  Coordinates scaled() const { return packed_ ? Coordinates({packed_, size_}, 1) : *this; }

  // Returns the values from `first` on. They are unpacked into `room` if need be, and as many as it
  // holds are valid.
  [[gnu::always_inline]] std::span<const double> read(size_t first, std::span<double> room) const {
    if (packed_ == nullptr) return {values_ + first, room.size()};
    for (size_t i = 0; i < room.size(); ++i) room[i] = packed_[first + i];
    if (const double divisor = divisor_; divisor != 1) {
      for (double& value : room) value /= divisor;
    }
    return room;
  }

 private:
  const double* values_ = nullptr;
  const float* packed_ = nullptr;
  size_t size_;
  double divisor_ = 1;
};

}  // namespace boxscore

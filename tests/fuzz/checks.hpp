// What every fuzzer needs.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "simd/dispatch.hpp"

namespace boxscore::fuzz {

inline void require(bool holds) {
  if (!holds) std::abort();
}

inline void choose_simd_target(uint8_t choice) {
  static const auto names = simd::supported_target_names();
  simd::choose_target(names[choice % names.size()]);
}

}  // namespace boxscore::fuzz

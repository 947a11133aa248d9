// Chooses at run time among the builds of a kernel file, one for each instruction set.
//
// Each `*_kernels.hpp` declares a table of function pointers with one static instance per
// instruction set:
//
//   struct BoxKernels {
//     void (*iou)(const double* boxes, size_t count, double* out);
//     static const BoxKernels baseline, avx2, avx512;
//   };
//
// The `*_kernels.cpp` is compiled once per set and defines `BoxKernels::BOXSCORE_TARGET`. Callers
// write `simd::kernels<BoxKernels>().iou(...)`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace boxscore::simd {

enum class Target : uint8_t { baseline, avx2, avx512 };

// Returns the widest instruction set that this CPU supports, unless choose_target set another.
Target active_target();
std::string active_target_name();
std::vector<std::string> supported_target_names();
void choose_target(const std::string& name);

// Returns the build of a set of kernels for the active target.
template <class Kernels>
const Kernels& kernels() {
#ifdef __x86_64__
  const Target target = active_target();
  if (target == Target::avx512) return Kernels::avx512;
  if (target == Target::avx2) return Kernels::avx2;
#endif
  return Kernels::baseline;
}

}  // namespace boxscore::simd

// Chooses among the builds of a kernel file.
//
// A topic declares a table of function pointers with one static instance per instruction set:
//
//   struct BoxKernels {
//     void (*iou)(const double* boxes, size_t count, double* out);
//     static const BoxKernels baseline, avx2, avx512;
//   };
//
// Its `*_kernels.cpp` is compiled once per set and defines `BoxKernels::BOXSCORE_TARGET`. Callers
// write `simd::kernels<BoxKernels>().iou(...)`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace boxscore::simd {

enum class Target : uint8_t { baseline, avx2, avx512 };

// The widest set that this CPU runs, unless another was chosen.
Target active_target();
std::string active_target_name();
std::vector<std::string> supported_target_names();
void choose_target(const std::string& name);

template <class Table>
const Table& kernels() {
#ifdef __x86_64__
  const Target target = active_target();
  if (target == Target::avx512) return Table::avx512;
  if (target == Target::avx2) return Table::avx2;
#endif
  return Table::baseline;
}

}  // namespace boxscore::simd

#include "simd/dispatch.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/errors.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace boxscore::simd {
namespace {

constexpr std::array kNames{"baseline", "avx2", "avx512"};

// Asks the CPU directly, since clang-cl does not link the runtime behind __builtin_cpu_supports.
Target widest_target() noexcept {
#ifdef __x86_64__
  const auto has = [](unsigned word, unsigned bits) { return (word & bits) == bits; };
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __get_cpuid(1, &eax, &ebx, &ecx, &edx);
  if (!has(ecx, bit_OSXSAVE | bit_AVX | bit_POPCNT)) return Target::baseline;

  // The operating system must also save the wide registers.
  constexpr unsigned kSavesYmm = 0x06, kSavesZmm = 0xe6;
  unsigned saved = 0;
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
  ebx = 0;
  __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);
  if (!has(saved, kSavesYmm) || !has(ebx, bit_AVX2 | bit_BMI | bit_BMI2)) return Target::baseline;
  constexpr unsigned kAvx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL;
  return has(saved, kSavesZmm) && has(ebx, kAvx512) ? Target::avx512 : Target::avx2;
#else
  return Target::baseline;
#endif
}

const Target widest = widest_target();
std::atomic<Target> active{widest};

}  // namespace

Target active_target() { return active.load(std::memory_order_relaxed); }

std::string active_target_name() { return kNames.at(static_cast<size_t>(active_target())); }

std::vector<std::string> supported_target_names() {
  return {kNames.begin(), kNames.begin() + static_cast<int>(widest) + 1};
}

void choose_target(const std::string& name) {
  const std::vector<std::string> names = supported_target_names();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    std::string choices;
    for (const std::string& choice : names) choices += (choices.empty() ? "" : ", ") + choice;
    throw_input_error("BOXSCORE_SIMD must be a target that this CPU runs (", choices, "), got '",
                      name, "'");
  }
  active = static_cast<Target>(found - names.begin());
}

}  // namespace boxscore::simd

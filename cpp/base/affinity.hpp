// The CPUs that the core's threads may run on.
//
// These are normally the CPU affinity of the calling thread, as `taskset` sets it. But with
// OMP_PROC_BIND or OMP_PLACES, loading GNU OpenMP (which importing torch does) binds the main
// thread to one CPU. The usable CPUs of such a thread are all those that OpenMP spreads its threads
// over.
#pragma once

#include <cstddef>
#include <functional>

namespace boxscore {

size_t count_usable_cpus();

// Lets the calling thread run on every usable CPU from now on.
void allow_all_usable_cpus();

// Lets the calling thread run on every usable CPU during `run`, which must not throw.
void run_on_all_usable_cpus(const std::function<void()>& run);

}  // namespace boxscore

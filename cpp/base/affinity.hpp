// The CPUs that the core's threads may run on.
//
// These are normally the CPU affinity of the calling thread, as `taskset` sets it. But with
// OMP_PROC_BIND or OMP_PLACES, loading GNU OpenMP (which importing torch does) binds the main
// thread to one CPU. The usable CPUs of such a thread are all those that OpenMP spreads its threads
// over.
#pragma once

#include <cstddef>
#include <functional>
#include <thread>

namespace boxscore {

size_t count_usable_cpus();

// Lets the calling thread run on every usable CPU from now on.
void allow_all_usable_cpus();

// Lets the calling thread run on every usable CPU during `run`, which must not throw.
void run_on_all_usable_cpus(const std::function<void()>& run);

// Moves a new thread to another usable CPU. Linux often queues it behind the thread that started
// it, where it waits for milliseconds while other CPUs are idle.
void move_off_this_cpu(std::thread& thread);

}  // namespace boxscore

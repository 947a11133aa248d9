// Threads are started for a job and joined at its end. That costs about 30 microseconds, and unlike
// a pool it survives fork.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace boxscore {

// By default, the number of CPUs that this process may use. Zero restores the default.
size_t num_threads();
void set_num_threads(size_t count);

// Throws if the user asked to stop. parallel_for calls it between tasks; a long serial loop should
// call it now and then. It reads a clock, and consults the host at most every 50 ms.
void check_interrupt();
void set_interrupt_handler(void (*handler)());

// How many workers `work` deserves when a thread is only worth starting for `work_per_thread`.
inline size_t workers_for(size_t work, size_t work_per_thread) {
  return work < 2 * work_per_thread ? 1 : std::min(num_threads(), work / work_per_thread);
}

// Calls `run(task, worker)` for each task in [0, tasks), handing tasks out in order to workers
// numbered below `workers`; the caller is worker 0. If tasks throw, the exception of the earliest
// is rethrown, so the number of threads never changes which error is seen.
void parallel_for(size_t tasks, size_t workers, const std::function<void(size_t, size_t)>& run);

// Calls `run(begin, end, worker)` over [0, size) in blocks of `block` items.
template <class Run>
void parallel_blocks(size_t size, size_t block, size_t workers, const Run& run) {
  if (size <= block) return run(size_t{0}, size, size_t{0});
  parallel_for((size + block - 1) / block, workers, [&](size_t task, size_t worker) {
    run(task * block, std::min(size, (task + 1) * block), worker);
  });
}

}  // namespace boxscore

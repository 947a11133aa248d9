// Parallel loops. Threads are started for each loop and joined at its end. That costs about 30
// microseconds, and unlike a thread pool it still works in a forked process.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace boxscore {

// Returns the most threads that a loop may use. By default, that is the number of usable CPUs.
size_t num_threads();

// Overrides the default number of threads. Zero restores it.
void set_num_threads(size_t count);

// Lowers the default number of threads to at most `limit`, which must be positive.
void set_default_thread_limit(size_t limit);

// Throws if the user pressed Ctrl-C. parallel_for calls it between tasks, and a long serial loop
// should call it regularly. It only reads a clock, and runs the handler at most every 50 ms.
void check_interrupt();

// Sets the function that check_interrupt runs. The handler throws to stop the work.
void set_interrupt_handler(void (*handler)());

// Returns how many workers to use for `work`, so that each gets at least `work_per_thread`.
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

#include "parallel.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

namespace boxscore {
namespace {

std::atomic<size_t> chosen_threads{0};
std::atomic<void (*)()> interrupt_handler{nullptr};
thread_local bool is_helper_thread = false;

size_t usable_cpus() {
#ifdef __linux__
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace

size_t num_threads() {
  const size_t chosen = chosen_threads;
  return chosen > 0 ? chosen : usable_cpus();
}

void set_num_threads(size_t count) { chosen_threads = count; }

void set_interrupt_handler(void (*handler)()) { interrupt_handler = handler; }

void check_interrupt() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point next_check;
  const auto handler = interrupt_handler.load();
  if (is_helper_thread || handler == nullptr) return;
  const auto now = Clock::now();
  if (now < next_check) return;
  next_check = now + std::chrono::milliseconds(50);
  handler();
}

void parallel_for(size_t tasks, size_t workers, const std::function<void(size_t, size_t)>& run) {
  std::atomic<size_t> next_task{0};
  std::mutex failure_lock;
  std::exception_ptr failure;
  size_t failed_task = tasks;

  const auto work = [&](size_t worker) {
    for (size_t task = next_task++; task < tasks; task = next_task++) {
      try {
        run(task, worker);
        check_interrupt();
      } catch (...) {
        next_task = tasks;
        const std::scoped_lock guard(failure_lock);
        if (task < failed_task) {
          failed_task = task;
          failure = std::current_exception();
        }
      }
    }
  };

  workers = std::min(workers, tasks);
  std::vector<std::thread> helpers;
  if (workers > 1) helpers.reserve(workers - 1);
  for (size_t worker = 1; worker < workers; ++worker) {
    try {
      helpers.emplace_back([&work, worker] {
        is_helper_thread = true;
        work(worker);
      });
    } catch (const std::system_error&) {
      break;  // The system is out of threads; those that started do all the tasks.
    }
  }
  work(0);
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace boxscore

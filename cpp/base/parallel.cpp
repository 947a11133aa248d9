#include "base/parallel.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

namespace boxscore {
namespace {

std::atomic<size_t> chosen_threads{0};
std::atomic<void (*)()> interrupt_handler{nullptr};
constexpr std::chrono::milliseconds kInterruptPeriod{50};

// Only a thread of the host's can ask it about interrupts. Its helpers watch what it was told.
thread_local std::atomic<bool> was_interrupted{false};
thread_local const std::atomic<bool>* host_was_interrupted = nullptr;

// Unwinds a helper's task. The host's thread has the exception that counts.
struct Abandoned : std::exception {};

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
  if (host_was_interrupted != nullptr) {
    if (*host_was_interrupted) throw Abandoned{};
    return;
  }
  thread_local std::chrono::steady_clock::time_point next_check;
  const auto handler = interrupt_handler.load();
  const auto now = std::chrono::steady_clock::now();
  if (handler == nullptr || now < next_check) return;
  next_check = now + kInterruptPeriod;
  was_interrupted = false;
  try {
    handler();
  } catch (...) {
    was_interrupted = true;
    throw;
  }
}

namespace {

// glibc allocates a library's thread-local data at first use, and aborts if it cannot. For the C++
// runtime that may be the throwing of bad_alloc, so a thread claims it first, or else sits out.
bool claim_thread_locals() {
  void* volatile room = std::malloc(size_t{1} << 16);
  if (room == nullptr) return false;
  std::free(room);
  return std::uncaught_exceptions() == 0;
}

class Job {
 public:
  Job(size_t tasks, const std::function<void(size_t, size_t)>& run) : tasks_(tasks), run_(run) {}

  void run(size_t workers) {
    was_interrupted = false;
    const std::atomic<bool>* watched =
        host_was_interrupted ? host_was_interrupted : &was_interrupted;
    std::vector<std::thread> helpers;
    if (workers > 1) helpers.reserve(workers - 1);
    while (helpers.size() + 1 < workers) {
      try {
        helpers.emplace_back(&Job::help, this, helpers.size() + 1, watched);
      } catch (const std::exception&) {
        break;  // The system is out of threads; those that started do all the tasks.
      }
    }
    work(0);
    wait_for(helpers.size());
    for (std::thread& helper : helpers) helper.join();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void work(size_t worker) {
    for (size_t task = next_task_++; task < tasks_; task = next_task_++) {
      attempt(task, [&] {
        run_(task, worker);
        check_interrupt();
      });
    }
  }

  void help(size_t worker, const std::atomic<bool>* watched) {
    if (claim_thread_locals()) {
      host_was_interrupted = watched;
      work(worker);
    }
    const std::scoped_lock guard(lock_);
    ++finished_;
    progress_.notify_one();
  }

  // The last task may be a long one, so go on listening for interrupts.
  void wait_for(size_t helpers) {
    std::unique_lock guard(lock_);
    while (!progress_.wait_for(guard, kInterruptPeriod, [&] { return finished_ == helpers; })) {
      guard.unlock();
      if (!was_interrupted) attempt(0, check_interrupt);
      guard.lock();
    }
  }

  template <class Step>
  void attempt(size_t task, const Step& step) {
    try {
      step();
    } catch (const Abandoned&) {
      fail(tasks_);
    } catch (...) {
      fail(task);
    }
  }

  void fail(size_t task) {
    next_task_ = tasks_;
    const std::scoped_lock guard(lock_);
    if (task >= failed_task_) return;
    failed_task_ = task;
    failure_ = std::current_exception();
  }

  const size_t tasks_;
  const std::function<void(size_t, size_t)>& run_;
  std::atomic<size_t> next_task_{0};

  std::mutex lock_;
  std::condition_variable progress_;
  size_t finished_ = 0, failed_task_ = SIZE_MAX;
  std::exception_ptr failure_;
};

}  // namespace

void parallel_for(size_t tasks, size_t workers, const std::function<void(size_t, size_t)>& run) {
  Job(tasks, run).run(std::min(workers, tasks));
}

}  // namespace boxscore

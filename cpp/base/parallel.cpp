#include "base/parallel.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/affinity.hpp"

namespace boxscore {
namespace {

std::atomic<size_t> chosen_threads{0};
std::atomic<size_t> default_thread_limit{SIZE_MAX};
std::atomic<void (*)()> interrupt_handler{nullptr};
constexpr std::chrono::milliseconds kInterruptPeriod{50};

// Only the thread that called into the core can run the interrupt handler, which needs Python. It
// records the answer in its flag, and the helper threads that it started read that flag.
thread_local std::atomic<bool> was_interrupted{false};
thread_local const std::atomic<bool>* caller_was_interrupted = nullptr;

// Stops a helper's task after an interrupt. The calling thread holds the exception to report.
struct Abandoned : std::exception {};

}  // namespace

size_t num_threads() {
  const size_t chosen = chosen_threads;
  return chosen > 0 ? chosen : std::min(count_usable_cpus(), default_thread_limit.load());
}

void set_num_threads(size_t count) { chosen_threads = count; }

void set_default_thread_limit(size_t limit) { default_thread_limit = limit; }

void set_interrupt_handler(void (*handler)()) { interrupt_handler = handler; }

void check_interrupt() {
  if (caller_was_interrupted != nullptr) {
    if (*caller_was_interrupted) throw Abandoned{};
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

// Allocates the C++ runtime's thread-local data, and returns false if memory is too short for that.
// glibc otherwise allocates it when the thread first throws, and aborts if it cannot. That would
// turn a bad_alloc into a crash.
bool allocate_thread_locals() {
  void* volatile room = std::malloc(size_t{1} << 16);
  if (room == nullptr) return false;
  std::free(room);
  return std::uncaught_exceptions() == 0;
}

// One call of parallel_for.
class Job {
 public:
  Job(size_t tasks, const std::function<void(size_t, size_t)>& run) : tasks_(tasks), run_(run) {}

  void run(size_t workers) {
    was_interrupted = false;
    std::vector<std::thread> helpers;
    if (workers > 1) helpers = start_helpers(workers - 1);
    work(0);
    wait_for(helpers.size());
    for (std::thread& helper : helpers) helper.join();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::vector<std::thread> start_helpers(size_t count) {
    const std::atomic<bool>* interrupt_flag =
        caller_was_interrupted ? caller_was_interrupted : &was_interrupted;
    std::vector<std::thread> helpers;
    helpers.reserve(count);
    // A new thread inherits the CPU affinity of the thread that starts it.
    run_on_all_usable_cpus([&] {
      while (helpers.size() < count) {
        try {
          helpers.emplace_back(&Job::help, this, helpers.size() + 1, interrupt_flag);
          move_off_this_cpu(helpers.back());
        } catch (const std::exception&) {
          break;  // The system is out of threads, so those that started do all the tasks.
        }
      }
    });
    return helpers;
  }

  void work(size_t worker) {
    for (size_t task = next_task_++; task < tasks_; task = next_task_++) {
      attempt(task, [&] {
        run_(task, worker);
        check_interrupt();
      });
    }
  }

  void help(size_t worker, const std::atomic<bool>* interrupt_flag) {
    if (allocate_thread_locals()) {
      caller_was_interrupted = interrupt_flag;
      work(worker);
    }
    const std::scoped_lock guard(lock_);
    ++finished_;
    progress_.notify_one();
  }

  // Waits for the helpers. Their last tasks may be long, so this keeps checking for interrupts.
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

  // Cancels the remaining tasks, and keeps the current exception if its task is the earliest.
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

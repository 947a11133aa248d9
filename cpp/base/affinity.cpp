#include "base/affinity.hpp"

#include <algorithm>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#endif

namespace boxscore {
namespace {

size_t count_all_cpus() { return std::max(1U, std::thread::hardware_concurrency()); }

}  // namespace

#ifdef __linux__

namespace {

// Returns the paths of the loaded copies of GNU OpenMP. Several wheels each bring their own.
std::vector<std::string> loaded_openmp_libraries() {
  std::vector<std::string> paths;
  const auto visit = [](dl_phdr_info* library, size_t /*size*/, void* output) {
    const std::string_view path = library->dlpi_name;
    if (path.find("libgomp") != std::string_view::npos) {
      static_cast<std::vector<std::string>*>(output)->emplace_back(path);
    }
    return 0;
  };
  dl_iterate_phdr(visit, &paths);
  return paths;
}

// Returns the sets of CPUs that an OpenMP library binds its threads to, which it calls places. It
// chose them from the affinity that the process had before, and has none if it binds no threads.
std::vector<cpu_set_t> openmp_places(void* library) {
  const auto count_places = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
  const auto count_cpus = reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
  const auto list_cpus =
      reinterpret_cast<void (*)(int, int*)>(dlsym(library, "omp_get_place_proc_ids"));
  if (count_places == nullptr || count_cpus == nullptr || list_cpus == nullptr) return {};

  std::vector<cpu_set_t> places(count_places());
  for (int place = 0; place < std::ssize(places); ++place) {
    std::vector<int> cpus(count_cpus(place));
    list_cpus(place, cpus.data());
    for (const int cpu : cpus) CPU_SET(cpu, &places[place]);
  }
  return places;
}

// Returns `affinity`, or all of OpenMP's places if it is the first place, where the main thread is
// bound. Any other affinity is the user's own choice.
cpu_set_t undo_openmp_binding(const cpu_set_t& affinity) {
  cpu_set_t usable = affinity;
  for (const std::string& path : loaded_openmp_libraries()) {
    void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    const std::vector<cpu_set_t> places = openmp_places(library);
    dlclose(library);
    if (places.empty() || !CPU_EQUAL(&affinity, places.data())) continue;
    for (const cpu_set_t& place : places) CPU_OR(&usable, &usable, &place);
  }
  return usable;
}

struct ThreadCpus {
  cpu_set_t affinity, usable;
};

// Returns the CPUs of the calling thread. Both sets are empty if the system does not tell.
ThreadCpus current_cpus() {
  // The search of the loaded libraries is repeated only when the affinity has changed.
  thread_local ThreadCpus cached{};
  cpu_set_t affinity;
  if (sched_getaffinity(0, sizeof affinity, &affinity) != 0) return {};
  if (!CPU_EQUAL(&affinity, &cached.affinity)) cached = {affinity, undo_openmp_binding(affinity)};
  return cached;
}

void set_affinity(const cpu_set_t& cpus) { sched_setaffinity(0, sizeof cpus, &cpus); }

}  // namespace

size_t count_usable_cpus() {
  const ThreadCpus cpus = current_cpus();
  const int count = CPU_COUNT(&cpus.usable);
  return count > 0 ? count : count_all_cpus();
}

void allow_all_usable_cpus() { set_affinity(current_cpus().usable); }

void run_on_all_usable_cpus(const std::function<void()>& run) {
  const ThreadCpus cpus = current_cpus();
  const bool is_bound = !CPU_EQUAL(&cpus.affinity, &cpus.usable);
  if (is_bound) set_affinity(cpus.usable);
  run();
  if (is_bound) set_affinity(cpus.affinity);
}

void move_off_this_cpu(std::thread& thread) {
  cpu_set_t usable;
  if (sched_getaffinity(0, sizeof usable, &usable) != 0) return;
  cpu_set_t others = usable;
  CPU_CLR(sched_getcpu(), &others);
  // The first call moves the thread, and the second leaves it free to move again.
  if (pthread_setaffinity_np(thread.native_handle(), sizeof others, &others) != 0) return;
  pthread_setaffinity_np(thread.native_handle(), sizeof usable, &usable);
}

#else

size_t count_usable_cpus() { return count_all_cpus(); }

void allow_all_usable_cpus() {}

void run_on_all_usable_cpus(const std::function<void()>& run) { run(); }

void move_off_this_cpu(std::thread& /*thread*/) {}

#endif

}  // namespace boxscore

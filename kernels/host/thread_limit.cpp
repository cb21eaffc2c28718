// OpenMP's limit belongs to a thread, while set_num_threads is for the process: each caller adopts
// a request once. A limit that someone else gave the thread, as threadpoolctl does, still holds.
#include <atomic>
#include <climits>
#include <cstdlib>
#include <future>
#include <thread>

#include "host/threads.hpp"

#ifdef _OPENMP
#include <omp.h>
#elif defined(__linux__)
#include <sched.h>
#endif

namespace bx {
namespace {

std::atomic<int> requested_threads{0};
int most_by_default = INT_MAX;

#ifdef _OPENMP

std::atomic<int> request_count{0};
std::atomic<int> initial_threads{0};  // a new thread's limit; known once there is a request
thread_local int requests_seen = 0;
thread_local int adopted_threads = 0;

void adopt(int threads, int request) {
  omp_set_num_threads(threads);
  adopted_threads = threads;
  requests_seen = request;
}

int limit_of_a_new_thread() {
  try {
    return std::async(std::launch::async, omp_get_max_threads).get();
  } catch (const std::exception&) {  // no thread can start, so there will be no new one
    return omp_get_max_threads();
  }
}

#else

int threads_at_start() {
  const char* variable = std::getenv("OMP_NUM_THREADS");
  if (const long count = variable != nullptr ? std::strtol(variable, nullptr, 10) : 0; count > 0) {
    return int(count);
  }
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return max(int(std::thread::hardware_concurrency()), 1);
}

const int initial_threads = threads_at_start();  // at load, when the thread is not pinned

#endif

}  // namespace

void limit_default_threads(int count) { most_by_default = count; }

#ifdef _OPENMP

int get_num_threads() {
  const int own = omp_get_max_threads();
  const int count = request_count;
  if (count == 0) return min(own, most_by_default);
  if (requests_seen == count) return own;
  const int requested = requested_threads;
  const int untouched = adopted_threads > 0 ? adopted_threads : int(initial_threads);
  if (own != untouched) return min(own, requested);
  adopt(requested, count);
  return requested;
}

void set_num_threads(int count) {
  if (initial_threads == 0) initial_threads = limit_of_a_new_thread();
  requested_threads = count;
  adopt(count, ++request_count);
}

#else

int get_num_threads() {
  return requested_threads > 0 ? int(requested_threads) : min(initial_threads, most_by_default);
}

void set_num_threads(int count) { requested_threads = count; }

#endif

}  // namespace bx

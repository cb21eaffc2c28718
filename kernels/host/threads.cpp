#include "host/threads.hpp"

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <future>
#include <memory>
#include <new>
#include <thread>
#include <vector>

#include "cpu/tiling.hpp"
#include "host/default_arithmetic.hpp"

namespace bx {
namespace {

using Clock = std::chrono::steady_clock;

// A team's barrier waits for every member. When another process holds a core, that turns 20
// microseconds of work into several milliseconds. So after a team was slower than working alone
// twice running (once may be a worker waking up), short calls stay on the calling thread for this
// many times the delay.
constexpr int kPatience = 16;
constexpr Clock::duration kLongestAlone = std::chrono::milliseconds(250);
constexpr i64 kShortCallBytes = 32LL << 20;

constexpr int kMostShares = 64;

std::atomic<int> requested_threads{0};
std::atomic<int> request_count{0};
std::atomic<int> initial_threads{0};  // a new thread's setting; known once there is a request

struct alignas(kLineBytes) ThreadMemory {
  char bytes[kThreadMemoryBytes];
};

// What one calling thread keeps between calls. OpenMP gives each its own team.
struct Caller {
  int requests_seen = 0;
  int adopted_threads = 0;
  int started_threads = 1;
  bool team_was_late = false;
  Clock::time_point alone_until;
  // On the heap, since a thread's stack may be small. Pages are only touched when used.
  std::vector<std::unique_ptr<ThreadMemory>> memory;
};

thread_local Caller caller;

void adopt(int threads, int request) {
  omp_set_num_threads(threads);
  caller.adopted_threads = threads;
  caller.requests_seen = request;
}

// Intel's and LLVM's OpenMP see to a fork themselves, and pausing them as well can deadlock it. A
// library that loaded one of them first has made it ours too.
bool openmp_handles_forks() {
  Dl_info ours{};
  Dl_info theirs{};
  return dladdr(reinterpret_cast<void*>(omp_pause_resource_all), &ours) != 0 &&
         dladdr(dlsym(RTLD_DEFAULT, "kmp_get_blocktime"), &theirs) != 0 &&
         ours.dli_fbase == theirs.dli_fbase;
}

// With GNU's, a child inherits the record of the workers but not the workers, and waits for them.
void stop_workers() {
  static const bool must_pause = !openmp_handles_forks();
  if (must_pause) omp_pause_resource_all(omp_pause_hard);
  caller.started_threads = 1;
}

[[maybe_unused]] const int fork_handler = pthread_atfork(stop_workers, nullptr, nullptr);

// OpenMP ends the process when it can't start a thread, so try that first where failure is safe.
bool can_start(int threads) {
  if (threads <= caller.started_threads) return true;
  std::vector<std::thread> trial;
  try {
    for (int i = caller.started_threads; i < threads; ++i) trial.emplace_back([] {});
    caller.started_threads = threads;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the caller works alone
  }
  for (std::thread& thread : trial) thread.join();
  return threads <= caller.started_threads;
}

// Returns how many of the threads have memory. Only the first is needed: a call of several passes
// must not fail half-way because the thread count rose.
int provide_memory(int threads) {
  try {
    while (int(caller.memory.size()) < threads) {
      caller.memory.push_back(std::make_unique_for_overwrite<ThreadMemory>());
    }
  } catch (const std::bad_alloc&) {
    if (caller.memory.empty()) throw;
  }
  return min(threads, int(caller.memory.size()));
}

// A thread starts on a contiguous share of its own, which its cache may hold from the last call,
// and then helps with the others.
class Shares {
 public:
  Shares(i64 tasks, int threads) : tasks_(tasks), count_(min(threads, kMostShares)) {}

  template <class Function>
  void work(int thread, Function run) {
    for (int turn = 0; turn < count_; ++turn) {
      const int share = (thread + turn) % count_;
      const i64 begin = tasks_ * share / count_;
      const i64 end = tasks_ * (share + 1) / count_;
      for (i64 task = 0; (task = begin + taken_[share]++) < end;) run(task);
    }
  }

 private:
  i64 tasks_;
  int count_;
  std::atomic<i64> taken_[kMostShares]{};
};

}  // namespace

// OpenMP's setting belongs to a thread, while a request is for the process: each caller adopts it
// once. A setting that someone else gave the thread, as threadpoolctl does, stays as a limit.
int get_num_threads() {
  const int own = omp_get_max_threads();
  const int count = request_count;
  if (caller.requests_seen == count) return own;
  const int requested = requested_threads;
  const int untouched = caller.adopted_threads > 0 ? caller.adopted_threads : int(initial_threads);
  if (own != untouched) return min(own, requested);
  adopt(requested, count);
  return requested;
}

void set_num_threads(int count) {
  if (initial_threads == 0) {
    initial_threads = std::async(std::launch::async, omp_get_max_threads).get();
  }
  requested_threads = count;
  adopt(count, ++request_count);
}

int threads_for(i64 bytes, i64 thread_bytes) {
  if (bytes < 2 * thread_bytes) return 1;
  // Forcing threads on tiny inputs is for checks, which must not depend on the clock.
  const bool is_short = bytes < kShortCallBytes && thread_bytes > 1;
  if (is_short && Clock::now() < caller.alone_until) return 1;
  return int(min<i64>(get_num_threads(), bytes / thread_bytes));
}

void run_tasks(i64 tasks, int threads, TaskBody body, const void* context) {
  threads = provide_memory(threads);
  // OpenMP ends the workers that a smaller team leaves out, and starting them again is slow. So the
  // team is always whole, and the surplus takes no task.
  const int team = min<i64>(threads, tasks) > 1 ? get_num_threads() : 1;
  const auto& memory = caller.memory;

  if (team == 1 || !can_start(team)) {
    [[maybe_unused]] const DefaultArithmetic arithmetic;
    for (i64 task = 0; task < tasks; ++task) body(context, task, memory[0]->bytes);
    return;
  }

  Shares shares(tasks, threads);
  std::atomic<Clock::rep> busy{0};
  const auto start = Clock::now();
#pragma omp parallel num_threads(team)
  if (const int thread = omp_get_thread_num(); thread < threads) {
    [[maybe_unused]] const DefaultArithmetic arithmetic;
    const auto arrival = Clock::now();
    shares.work(thread, [&](i64 task) { body(context, task, memory[thread]->bytes); });
    busy += (Clock::now() - arrival).count();
  }
  const auto end = Clock::now();
  const auto delay = end - start - Clock::duration(busy);
  const bool is_late = delay > Clock::duration::zero();
  if (is_late && caller.team_was_late) {
    caller.alone_until = end + std::min(kPatience * delay, kLongestAlone);
  }
  caller.team_was_late = is_late && !caller.team_was_late;
}

}  // namespace bx

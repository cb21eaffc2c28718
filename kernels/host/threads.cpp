#include "host/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <system_error>
#include <thread>
#include <vector>

#include "cpu/tiling.hpp"

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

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

struct alignas(kLineBytes) ThreadMemory {
  char bytes[kThreadMemoryBytes];
};

// What one calling thread keeps between calls. OpenMP gives each its own team.
struct Caller {
  int requests_seen = 0;
  int started_threads = 1;
  bool team_was_late = false;
  Clock::time_point alone_until;
  // On the heap, since a thread's stack may be small. Pages are only touched when used.
  std::vector<std::unique_ptr<ThreadMemory>> memory;
};

thread_local Caller caller;

// A child inherits OpenMP's record of its workers but not the workers, and would wait for them.
[[maybe_unused]] const int fork_handler = pthread_atfork(
    [] {
      omp_pause_resource_all(omp_pause_hard);
      caller.started_threads = 1;
    },
    nullptr, nullptr);

// OpenMP ends the process when it can't start a thread, so try that first where failure is safe.
bool can_start(int threads) {
  if (threads <= caller.started_threads) return true;
  std::vector<std::thread> trial;
  trial.reserve(threads);
  try {
    for (int i = caller.started_threads; i < threads; ++i) trial.emplace_back([] {});
    caller.started_threads = threads;
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the caller works alone
  }
  for (std::thread& thread : trial) thread.join();
  return threads <= caller.started_threads;
}

// Another library may have left this thread flushing subnormals to zero.
class DefaultArithmetic {
#ifdef __SSE2__
 public:
  DefaultArithmetic() {
    if (is_altered()) _mm_setcsr(kDefault);
  }
  ~DefaultArithmetic() {
    if (is_altered()) _mm_setcsr(saved_);
  }

 private:
  static constexpr u32 kDefault = 0x1f80;
  static constexpr u32 kStatusFlags = 0x3f;
  bool is_altered() const { return (saved_ & ~kStatusFlags) != kDefault; }
  u32 saved_ = _mm_getcsr();
#endif
};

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
// once, and threadpoolctl may change it from there.
int get_num_threads() {
  if (const int count = request_count; caller.requests_seen != count) {
    caller.requests_seen = count;
    omp_set_num_threads(requested_threads);
  }
  return omp_get_max_threads();
}

void set_num_threads(int count) {
  requested_threads = count;
  ++request_count;
  get_num_threads();
}

int threads_for(i64 bytes, i64 thread_bytes) {
  if (bytes < 2 * thread_bytes) return 1;
  // Forcing threads on tiny inputs is for checks, which must not depend on the clock.
  const bool is_short = bytes < kShortCallBytes && thread_bytes > 1;
  if (is_short && Clock::now() < caller.alone_until) return 1;
  return int(min<i64>(get_num_threads(), bytes / thread_bytes));
}

void run_tasks(i64 tasks, int threads, TaskBody body, const void* context) {
  // OpenMP ends the workers that a smaller team leaves out, and starting them again is slow. So the
  // team is always whole, and the surplus takes no task.
  const int team = min<i64>(threads, tasks) > 1 ? get_num_threads() : 1;
  auto& memory = caller.memory;
  while (int(memory.size()) < threads) memory.emplace_back(new ThreadMemory);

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

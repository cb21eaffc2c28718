#include "host/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <memory>
#include <new>
#include <system_error>
#include <thread>
#include <vector>

#include "cpu/tiling.hpp"

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace bx {
namespace {

std::atomic<int> requested_threads{0};
std::atomic<int> request_count{0};

struct alignas(kLineBytes) ThreadMemory {
  char bytes[kThreadMemoryBytes];
};

// What one calling thread keeps between calls. OpenMP gives each its own team.
struct Caller {
  int requests_seen = 0;
  int started_threads = 1;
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
  return bytes < 2 * thread_bytes ? 1 : int(min<i64>(get_num_threads(), bytes / thread_bytes));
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
  std::atomic<i64> next{0};
#pragma omp parallel num_threads(team)
  if (const int thread = omp_get_thread_num(); thread < threads) {
    [[maybe_unused]] const DefaultArithmetic arithmetic;
    for (i64 task = next++; task < tasks; task = next++) body(context, task, memory[thread]->bytes);
  }
}

}  // namespace bx

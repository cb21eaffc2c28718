// A call offers seats to the workers, and starts on its tasks at once. A worker that finds a core
// takes a seat and helps. When no task is left the offer is withdrawn, so the call waits only for
// tasks that have begun, and never for a worker that another library's threads keep off the cores.
#include "host/threads.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>

#include "cpu/tiling.hpp"
#include "host/default_arithmetic.hpp"
#include "host/process.hpp"

namespace bx {
namespace {

using Clock = std::chrono::steady_clock;

// About what waking a sleeping thread takes, and so the most that spinning can save.
constexpr Clock::duration kSpinTime = std::chrono::microseconds(50);

// On the heap, since a thread's stack may be small. Pages are only touched when used.
struct alignas(kLineBytes) ThreadMemory {
  char bytes[kThreadMemoryBytes];
};

// A thread starts on a contiguous share of its own, which its cache may hold from the last call,
// and then helps with the others.
class Job {
 public:
  Job(i64 tasks, int threads, TaskBody body, const void* context)
      : tasks_(tasks), shares_(min(threads, kMostShares)), body_(body), context_(context) {}

  void work(int seat, char* memory) {
    [[maybe_unused]] const DefaultArithmetic arithmetic;
    for (int turn = 0; turn < shares_; ++turn) {
      const int share = (seat + turn) % shares_;
      const i64 begin = tasks_ * share / shares_;
      const i64 end = tasks_ * (share + 1) / shares_;
      for (i64 task = 0; (task = begin + taken_[share]++) < end;) body_(context_, task, memory);
    }
  }

 private:
  static constexpr int kMostShares = 64;

  i64 tasks_;
  int shares_;
  TaskBody body_;
  const void* context_;
  std::atomic<i64> taken_[kMostShares]{};
};

// Returns whether the condition came true in time.
bool spin_until(auto condition, auto pause) {
  for (const auto deadline = Clock::now() + kSpinTime; !condition(); pause()) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

class Pool {
 public:
  // The pool serves one call at a time. Any other has the cores taken already, and works alone.
  void run(Job& job, int helpers, char* memory) {
    if (is_busy_.exchange(true)) return job.work(0, memory);
    start_workers(helpers);
    job_ = &job;
    state_ = u64(helpers) * kSeat;
    wake_one();
    job.work(0, memory);
    withdraw_seats();
    const auto is_done = [&] { return state_ == 0; };
    // Yielding could give the core to a spinning thread for a whole time slice.
    if (!spin_until(is_done, [] {})) {
      std::unique_lock lock(mutex_);
      caller_sleeps_ = true;
      job_ended_.wait(lock, is_done);
      caller_sleeps_ = false;
    }
    is_busy_ = false;
  }

 private:
  static constexpr u64 kSeat = 1ULL << 32;

  struct Worker {
    Pool* pool;
    ThreadMemory memory;
  };

  // Under a limit on memory, all workers together take at most an eighth of what is left.
  void start_workers(int count) {
    constexpr std::size_t kWorkerBytes = sizeof(Worker) + kThreadStackBytes;
    const auto body = [](void* started) -> void* {
      auto* const worker = static_cast<Worker*>(started);
      worker->pool->serve(worker->memory.bytes);
    };
    try {
      for (; workers_ < count; ++workers_) {
        if ((workers_ + 1) * kWorkerBytes > spare_address_space() / 8) return;
        std::unique_ptr<Worker> worker(new Worker);  // make_unique would clear it
        worker->pool = this;
        if (!start_thread(body, worker.get())) return;
        worker.release();  // NOLINT(bugprone-unused-return-value): its thread never ends
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer threads do the work
    }
  }

  void withdraw_seats() { state_ &= kSeat - 1; }

  // Each worker that takes a seat wakes two more, so that waking many takes a logarithm's time.
  void wake_one() {
    if (sleeping_ == 0 || state_ / kSeat <= u64(spinning_)) return;
    {
      const std::scoped_lock lock(mutex_);
    }  // a worker may be between its check and its sleep
    seats_offered_.notify_one();
  }

  // Returns its number, from 1.
  int take_seat() {
    const auto has_seats = [&] { return state_ >= kSeat; };
    while (true) {
      for (u64 state = state_; state >= kSeat;) {
        if (state_.compare_exchange_weak(state, state - kSeat + 1)) return int(state / kSeat);
      }
      ++spinning_;
      const bool found = spin_until(has_seats, std::this_thread::yield);
      --spinning_;
      if (found) continue;
      std::unique_lock lock(mutex_);
      ++sleeping_;
      // After any wake-up it spins again: one that came too late for a call is in time for the
      // next.
      if (!has_seats()) seats_offered_.wait(lock);
      --sleeping_;
    }
  }

  [[noreturn]] void serve(char* memory) {
    while (true) {
      const int seat = take_seat();
      wake_one();
      wake_one();
      job_->work(seat, memory);
      withdraw_seats();
      if (--state_ == 0 && caller_sleeps_) {
        {
          const std::scoped_lock lock(mutex_);
        }
        job_ended_.notify_one();
      }
    }
  }

  std::atomic<bool> is_busy_{false};
  int workers_ = 0;
  Job* job_ = nullptr;
  std::atomic<u64> state_{0};  // free seats * kSeat + workers on the job
  std::atomic<int> spinning_{0};
  std::atomic<int> sleeping_{0};
  std::atomic<bool> caller_sleeps_{false};
  std::mutex mutex_;
  std::condition_variable seats_offered_;
  std::condition_variable job_ended_;
};

// Never destroyed, since its workers outlive the program's end. A forked child has none of them,
// and starts afresh.
Pool* const pool = new Pool;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { new (pool) Pool; });

}  // namespace

void run_tasks(i64 tasks, int threads, TaskBody body, const void* context) {
  thread_local std::unique_ptr<ThreadMemory> own;
  if (!own) own.reset(new ThreadMemory);  // make_unique would clear it
  char* const memory = own->bytes;
  threads = int(min<i64>(threads, tasks));
  if (threads > 1) {
    Job job(tasks, threads, body, context);
    return pool->run(job, threads - 1, memory);
  }
  [[maybe_unused]] const DefaultArithmetic arithmetic;
  for (i64 task = 0; task < tasks; ++task) body(context, task, memory);
}

}  // namespace bx

// The process belongs to the program that imported us. These keep our threads, and those of the
// libraries that we load, from changing it.
#pragma once

#include <sched.h>

#include <csignal>
#include <cstddef>
#include <vector>

namespace bx {

// Where OpenMP pins threads, a new thread would inherit one core. It gets these instead.
void set_process_cores(const std::vector<int>& cores);

#ifdef __linux__
constexpr int kCoreSets = 8;  // for the 8192 cores that Linux may have
#endif

// While it lives, the threads that this thread starts take no signal that is sent to the process,
// and may run on all its cores. They inherit both, so this thread has them meanwhile.
class NewThreadScope {
 public:
  NewThreadScope();
  NewThreadScope(const NewThreadScope&) = delete;
  ~NewThreadScope();

 private:
  sigset_t own_mask_;
#ifdef __linux__
  cpu_set_t own_cores_[kCoreSets];
#endif
};

// For calls into a device's runtime that may start it, or its compiler. Intel's start threads, and
// their LLVM takes over SIGINT, SIGTERM, SIGUSR1 and a dozen more, which this gives back.
class RuntimeScope {
 public:
  RuntimeScope();
  RuntimeScope(const RuntimeScope&) = delete;
  ~RuntimeScope();

 private:
  static constexpr int kSignals = 32;  // all but the real-time ones

  NewThreadScope threads_;
  struct sigaction actions_[kSignals]{};
};

constexpr std::size_t kThreadStackBytes = 512 << 10;

// A detached thread, in a NewThreadScope. Returns false if it can't start.
bool start_thread(void* (*body)(void*), void* argument);

// What RLIMIT_AS and RLIMIT_DATA still allow.
constexpr std::size_t kUnlimited = -1;
std::size_t spare_address_space();

}  // namespace bx

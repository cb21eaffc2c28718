// The host's threads: one pool for the process, which shares the machine with other libraries'.
#pragma once

#include "plan/args.hpp"

namespace bx {

// The most threads that a call from this thread may use. OpenMP holds it if the build has that, so
// that threadpoolctl and PyTorch govern it.
int get_num_threads();
void set_num_threads(int count);

// Holds until set_num_threads is called.
void limit_default_threads(int count);

// How many threads should share `bytes` of work, if each must have `thread_bytes`.
inline int threads_for(i64 bytes, i64 thread_bytes) {
  return bytes / 2 < thread_bytes ? 1 : int(min<i64>(get_num_threads(), bytes / thread_bytes));
}

// Calls body(context, task, memory) for each task, where `memory` is the running thread's own
// kThreadMemoryBytes. Throws std::bad_alloc, before any task has run, if the caller's can't be had.
using TaskBody = void (*)(const void* context, i64 task, char* memory);
void run_tasks(i64 tasks, int threads, TaskBody body, const void* context);

template <class Function>
void for_each_task(i64 tasks, int threads, const Function& function) {
  const auto body = [](const void* context, i64 task, char* memory) {
    (*static_cast<const Function*>(context))(task, memory);
  };
  run_tasks(tasks, threads, body, &function);
}

}  // namespace bx

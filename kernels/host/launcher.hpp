// Runs a plan on host threads.
#pragma once

#include "schedule/device_plan.hpp"

namespace bx {

Isa best_isa();

// On Skylake servers a core waits so long for all beyond its own cache that, while only a few are
// at work, prefetched ordinary stores beat streamed ones.
bool processor_prefers_cached_stores();

Registers registers_of(Isa isa);

// Throws std::bad_alloc, before anything is written, if this is the thread's first call and its
// memory can't be had.
void run_on_host(const DevicePlan& plan, const Bindings& bindings);

// These two are for Kernel::boxes or swap. With a task's `memory`, they run on that task's thread
// alone.
void run_assignment(const DevicePlan& plan, const KernelArgs& args, char* memory);

// For a plan that is used once, and has its addresses already.
void run_once(const Target& target, const Plan& plan, int threads, char* memory = nullptr);

// Small problems that need no scratch. Each is planned and run by one thread.
struct SmallProblems {
  void (*describe)(const void* context, i64 index, Problem& problem, Bindings& bindings);
  const void* context;
  i64 count;
  i64 bytes;  // that they write
};

void run_small_problems(const Target& target, const SmallProblems& problems);

}  // namespace bx

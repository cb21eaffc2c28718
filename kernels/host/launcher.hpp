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

// For a plan that is used once, and has its addresses already. With a task's `memory`, it runs on
// that task's thread alone.
void run_once(const Target& target, const Plan& plan, int threads, char* memory = nullptr);

// Small problems that need no scratch. Each is planned and run by one thread: those of a round in
// order, and the rounds in any.
struct SmallProblems {
  void (*describe)(const void* context, i64 round, i64 index, int task, Problem& problem,
                   Bindings& bindings);
  const void* context;
  i64 rounds;
  i64 round_length;
  i64 bytes;  // that they write
  i64 most_tasks;
};

void run_small_problems(const Target& target, const SmallProblems& problems);

}  // namespace bx

// Runs a plan on host threads.
#pragma once

#include "schedule/device_plan.hpp"

namespace bx {

Isa best_isa();
Registers registers_of(Isa isa);

// Throws std::bad_alloc, before anything is written, if this is the thread's first call and its
// memory can't be had.
void run_on_host(const DevicePlan& plan, const Bindings& bindings);

// For a plan that is used once, and has its addresses already. With a task's `memory`, it runs on
// that task's thread alone.
void run_once(const Target& target, const Plan& plan, int threads, char* memory = nullptr);

// Many small problems that need no scratch and no order. Each is planned and run by one thread.
using DescribeProblem = void (*)(const void* context, i64 index, Problem& problem,
                                 Bindings& bindings);
void run_small_problems(const Target& target, DescribeProblem describe, const void* context,
                        i64 count, i64 bytes);

}  // namespace bx

// Runs a plan on host threads.
#pragma once

#include "cpu/tiling.hpp"

namespace bx {

enum class Isa : int { baseline, avx2, avx512 };

struct HostOptions {
  Isa isa;  // at most best_isa()
  MemorySystem memory;
  i64 thread_bytes;      // the least output that is worth a thread
  i64 untiled_elements;  // the most that are not worth tiles
};

Isa best_isa();

i64 host_workspace_bytes(const Plan& plan);

// May throw std::bad_alloc, before anything is written.
void run_on_host(const Plan& plan, const HostOptions& options, u64 workspace);

// For a task of for_each_task, with its memory. The plan needs no workspace.
void run_on_this_thread(const Plan& plan, const HostOptions& options, char* memory);

}  // namespace bx

// How the cpu family divides a plan: into tasks for threads, and each task into blocks for the
// cache. Both launchers run the same tiling.
#pragma once

#include "plan/plan.hpp"

namespace bx {

constexpr i64 kLineBytes = 64;

// A thread's private memory holds up to four stages: two terms, for two blocks when swapping.
constexpr i64 kStageBytes = 80LL * 1024;
constexpr i64 kThreadMemoryBytes = 4 * kStageBytes;

// A reduction evaluates this many real numbers at once, and sums at most this many lines a task.
constexpr i64 kReducedRun = 1024;

struct Division {
  i64 block;  // elements in a block
  i64 task;   // elements in a task: a whole number of blocks, or all there are
  i64 tasks;
};

struct Tiling {
  Division rows;
  Division cols;
  Division matrices;
  i64 pitch;         // bytes from row to row of a stage
  bool packed;       // whole rows are staged without gaps, so a block is written as one run
  bool swaps;        // blocks go in mirrored pairs
  bool streams;      // the output bypasses the cache
  bool prefetches;   // the operands are too large to be in the cache
  bool is_small;     // they are so close to the core that even a block's own lines need no prefetch
  bool skips_stage;  // a plain move within the cache goes from registers straight to the output

  BX_INLINE i64 tasks_per_matrix() const { return rows.tasks * cols.tasks; }
  BX_INLINE i64 tasks() const { return tasks_per_matrix() * matrices.tasks; }
};

// A reduction's tiling ignores `threads`, so its sums are always taken in the same order.
Tiling make_tiling(const Plan& plan, i64 streaming_bytes, int threads);

}  // namespace bx

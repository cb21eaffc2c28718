// How the cpu family divides a plan: into tasks for threads, and each task into blocks for the
// cache. A block is a box of any rank (plan/box.hpp). Both launchers run the same tiling.
#pragma once

#include "plan/plan.hpp"

namespace bx {

constexpr i64 kLineBytes = 64;

// A thread's private memory: see workspace.hpp.
constexpr i64 kThreadMemoryBytes = 1408LL * 1024;
constexpr i64 kStageBytes = 576LL * 1024;  // for all of its stages
constexpr i64 kCarriedLines = 4096;

// No block has 2^19 elements, so it has fewer axes than this.
constexpr int kBlockRank = 20;

// A reduction evaluates this many real numbers at once, and sums at most this many lines a task.
constexpr i64 kReducedRun = 1024;

struct TiledAxis : Axis {
  int side;       // of a block
  int last_side;  // of the last block along the axis
  i64 panels;
};

// What becomes of a block once its terms are in the output's order.
enum class Output : int {
  cached,     // it is computed and stored, run by run
  streamed,   // the same, past the cache
  direct,     // nothing: a plain move within the cache needs no stage
  scattered,  // it is computed in the stage and copied out, since the output has no long runs
  reduced,
};

struct Range {
  i64 begin;
  i64 end;
};

struct Tiling {
  Output output;
  bool is_staged[2];    // x and y; a term that is not is read where it lies
  bool is_constant[2];  // or, in a conversion, has one element for each run
  bool is_mirrored;     // blocks go in pairs: see Plan::mirror
  bool has_table;       // KernelArgs::table lists the outermost axis
  bool carries;         // lines that a streamed block leaves open wait for the next panel
  bool prefetches;      // the terms are too large to be in the cache
  bool prefetches_out;
  bool fetches_while_writing;  // the next block's staged terms

  // The block's axes in a stage's order, and the first few that form one run of the output.
  int block_rank;
  int run_rank;
  u8 block_axes[kBlockRank];
  int stage_stride[kBlockRank];  // in elements
  int stage_bytes;
  int stages;

  // The axes that have several blocks, in the order of the walk: see walk.hpp.
  int cut_rank;
  u8 cut_axes[kMaxRank];
  int sweep_axis;
  int sweep;  // blocks in a panel
  int shift;  // the first block along axis 0 is shorter by this, so that the others begin a line

  // A task has a range of one matrix's panels, or several whole matrices. Here only a reduction has
  // more than one matrix.
  i64 matrices;
  i64 panels;  // of each
  i64 panels_per_task;
  i64 tasks_per_matrix;
  i64 matrices_per_task;
  i64 task_bytes;

  u8 mirror[kMaxRank];
  TiledAxis axes[kMaxRank];

  BX_INLINE i64 panel_length(int axis) const {
    return i64(axes[axis].side) * (axis == sweep_axis ? sweep : 1);
  }
  BX_INLINE i64 shift_of(int axis) const { return axis == 0 ? shift : 0; }

  BX_INLINE i64 tasks() const {
    return tasks_per_matrix * (matrices == 1 ? 1 : ceil_div(matrices, matrices_per_task));
  }

  // Counts the panels of all matrices.
  BX_INLINE Range panels_of(i64 task) const {
    if (tasks_per_matrix == 1) {
      const i64 first = task * matrices_per_task;
      return {first * panels, min(first + matrices_per_task, matrices) * panels};
    }
    const i64 base = task / tasks_per_matrix * panels;
    const i64 first = task % tasks_per_matrix * panels_per_task;
    return {base + first, base + min(first + panels_per_task, panels)};
  }
};

// What a tiling must know of the processor.
struct MemorySystem {
  i64 streaming_bytes;  // outputs this large bypass the cache
  bool is_distant;      // see has_distant_memory
};

// On Skylake servers a core waits so long for all beyond its own cache that, while only a few are
// at work, prefetched ordinary stores beat streamed ones.
bool has_distant_memory();

// A reduction's tiling ignores the last two arguments, so its sums are always taken in one order.
Tiling make_tiling(const Plan& plan, const MemorySystem& memory, int threads);

}  // namespace bx

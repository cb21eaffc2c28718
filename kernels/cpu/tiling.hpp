// How the cpu family divides a plan: into tasks for threads, and each task into blocks for the
// cache. A block is a box of any rank (plan/box.hpp). Both launchers run the same tiling, and its
// kernels decide nothing more.
#pragma once

#include "cpu/registers.hpp"
#include "plan/plan.hpp"

namespace bx {

constexpr i64 kLineBytes = 64;

// A thread's private memory: see Workspace.
constexpr i64 kThreadMemoryBytes = 1536LL * 1024;
constexpr i64 kStageBytes = 576LL * 1024;  // for all of its stages
constexpr i64 kCarrySlots = 1024;          // the pages of so many runs stay within the TLB's reach

// No block has 2^19 elements, so it has fewer axes than this.
constexpr int kBlockRank = 20;

// A reduction evaluates this many real numbers at once, and a task sums at most this many rows or
// columns.
constexpr i64 kReducedRun = 1024;

// Which blocks differ in shape from a whole one: a bit for each axis along which a block is the
// last and shorter, and this one for the first block along a shifted axis.
using Edges = u64;
constexpr Edges kShifted = 1ULL << 63;
constexpr Edges kNoEdges = ~Edges{};  // those of no block

struct TiledAxis : Axis {
  int side;       // of a block
  int last_side;  // of the last block along the axis
  i64 bands;      // see walk.hpp
};

// Where the arithmetic finds an input.
enum class Supply : u8 {
  absent,
  constant,  // it has one element for each run
  unstaged,  // its runs are the output's
  staged,    // it is first copied to a stage, in the output's order
};

// When an operand's lines are prefetched: see prefetcher.hpp.
enum class Fetch : u8 {
  never,
  ahead,       // during the block before
  with_block,  // while the block's staged terms are copied, since it is needed only after that
};

// How a block's results reach the output.
enum class Output : u8 {
  cached,     // they are stored, run by run
  streamed,   // the same, past the cache
  direct,     // the one term is copied straight there, and any arithmetic done in place
  scattered,  // they are copied from a stage, since the output has no long runs
  reduced,
};

enum class CopyMethod : u8 { cells, broadcast, tiles, interleaved, shuffled };

// How a block is copied between two layouts: see copier.hpp.
struct CopyPlan {
  CopyMethod method;
  TileKind tile;
  u8 gap;  // a tile's source has a cell at every so many; 1 if it is dense
  bool spreads_columns;
  // Neighbouring axes of the block may be merged: bit i says that axis i continues the one before.
  // `order` lists what is left: the cell's axis, a tile's columns, its rows, and then the rest.
  u8 cell_rank;
  u8 col_rank;
  u8 row_rank;
  u8 order[kBlockRank];
  u32 merged;
  u16 unit[kBlockRank];  // the sides of the box that the shuffles serve, in that order
};

// A stage is dense in the block's axes, but for these.
struct StageLayout {
  int offset;       // in bytes
  u32 shared_axes;  // the operand is broadcast along them, so its runs share one copy
  short gap_axis;   // its stride has a few elements more, since rows would share cache sets
  short gap;
};

struct Range {
  i64 begin;
  i64 end;
};

struct Tiling {
  Output output;
  Supply supply[kOperands];  // the output's own is `staged` if it is computed in a stage
  bool is_mirrored;          // blocks go in pairs: see Plan::mirror
  bool has_table;            // KernelArgs::table lists the outermost axis
  bool prefetches;           // the terms are too large to be in the cache
  Fetch fetch[kArrays];
  int work_size;  // the bytes that are copied and written for each element

  // The block's axes, in a stage's order.
  int block_rank;
  u8 block_axes[kBlockRank];
  StageLayout stages[kOperands];
  int tile_cell;               // the size of cell that register tiles or interleaving move, or 0
  int stage_bytes;             // of them all; a mirrored pair's second block has as many again
  CopyPlan copies[kOperands];  // of the staged inputs, and of a scattered output

  // The axes that have several blocks, in the order of the walk: see walk.hpp.
  int cut_rank;
  u8 cut_axes[kMaxRank];
  int band_axis;
  int band_blocks;
  int shift;  // the first block along axis 0 is shorter by this, so that the others begin a line

  // A task has a range of one matrix's bands, or several whole matrices. An assignment counts as
  // one matrix, batch included, and so does a reduction's block of several small ones.
  i64 matrices;
  i64 bands;  // of each
  i64 bands_per_task;
  i64 tasks_per_matrix;
  i64 matrices_per_task;

  u8 mirror[kMaxRank];
  TiledAxis axes[kMaxRank];

  BX_INLINE bool is_staged(int operand) const { return supply[operand] == Supply::staged; }

  // In a reduction: whether a block holds several.
  BX_INLINE bool has_small_matrices() const { return axes[2].side > 1; }

  BX_INLINE i64 side(int axis, Edges edges) const {
    if (axis == 0 && (edges & kShifted) != 0) return axes[0].side - shift;
    return (edges >> axis & 1) != 0 ? axes[axis].last_side : axes[axis].side;
  }

  BX_INLINE i64 work_of(Edges edges) const {
    i64 work = work_size;
    for (int i = 0; i < block_rank; ++i) work *= side(block_axes[i], edges);
    return work;
  }

  // In elements, along the block's i-th axis.
  BX_INLINE i64 stage_stride(int operand, int i) const {
    const StageLayout& stage = stages[operand];
    i64 stride = (stage.shared_axes >> i & 1) == 0;
    for (int inner = 0; inner < i && stride != 0; ++inner) {
      if ((stage.shared_axes >> inner & 1) == 0) stride *= axes[block_axes[inner]].side;
      if (inner + 1 == stage.gap_axis) stride += stage.gap;
    }
    return stride;
  }

  BX_INLINE i64 shift_of(int axis) const { return axis == 0 ? shift : 0; }

  BX_INLINE i64 tasks() const {
    return tasks_per_matrix * (matrices == 1 ? 1 : ceil_div(matrices, matrices_per_task));
  }

  // Counts the bands of all matrices.
  BX_INLINE Range bands_of(i64 task) const {
    if (tasks_per_matrix == 1) {
      const i64 first = task * matrices_per_task;
      return {first * bands, min(first + matrices_per_task, matrices) * bands};
    }
    const i64 base = task / tasks_per_matrix * bands;
    const i64 first = task % tasks_per_matrix * bands_per_task;
    return {base + first, base + min(first + bands_per_task, bands)};
  }
};

// The family's optional mechanisms. Any may be turned off, to measure what it earns
// (bench/mechanisms.py) or to test what takes its place. Each tile kind has a bit too: see
// `allows`.
enum class Mechanism : int {
  interleaved = kTileKinds,  // a side too short for a tile: pixels, channels, complex parts
  shuffled,                  // several short axes of small elements
  spread_columns,            // bytes and halves whose pitch is a power of two
  direct,                    // what fits the cache needs no stage
  shift,                     // rows that all begin alike need no carry
  bands,                     // keep a large transposed term's runs going
  constants,                 // a scale or a bias for each channel
  two_passes,                // sums with three different fastest axes
  broadcast,                 // a scale for each short group, or one channel as several
};

// What a tiling must know of the processor.
struct Processor {
  i64 streaming_bytes;  // outputs this large may bypass the cache
  Registers registers;
  int prefers_cached_stores;  // see processor_prefers_cached_stores
  int has_one_tile_size;      // a kernel has register tiles for one size of cell, not for all
  int disabled;               // a bit for each Mechanism and TileKind

  bool allows(auto mechanism) const { return (disabled >> int(mechanism) & 1) == 0; }
};

// On Skylake servers a core waits so long for all beyond its own cache that, while only a few are
// at work, prefetched ordinary stores beat streamed ones.
bool processor_prefers_cached_stores();

// Whether the output and the terms together take five eighths of the last-level cache, of which
// streaming_bytes is a quarter. A join's piece counts as its whole.
bool fills_cache(const Plan& plan, const Processor& processor);

// Whether a block has room for the elements that share a derived scale, with long runs of them.
bool block_holds_groups(const Plan& plan);

// A reduction's blocks and tasks depend on the plan alone, so its sums are always taken in one
// order.
void make_tiling(const Plan& plan, const Processor& processor, int threads, Tiling& tiling);

// When the output and both terms each have another fastest axis, a block that fits the cache has
// runs of only two or three lines in all of them. Two passes with long runs are then faster:
//
//     out = alpha * x,    out = out + beta * y
bool needs_two_passes(const Plan& plan, const Processor& processor);

// The arguments of pass 0 or 1 of two.
inline KernelArgs pass_of(KernelArgs args, int pass) {
  if (pass == 0) {
    args.terms = 1;
  } else {
    args.operands[kX] = args.operands[kOut];
    args.numbers[0] = one_in(args.type);
  }
  return args;
}

}  // namespace bx

// How the cpu family divides a plan: into tasks for threads, and each task into blocks for the
// cache. A block is a box of any rank (plan/box.hpp). Both launchers run the same tiling, and its
// kernels decide nothing more.
#pragma once

#include "cpu/registers.hpp"
#include "plan/plan.hpp"

namespace bx {

constexpr i64 kKiB = 1024;
constexpr i64 kLineBytes = 64;

// A block grows until each operand's runs are kRunBytes long, or until it and its stages take twice
// kBlockBytes of the cache: three times, with the lines that are prefetched.
constexpr i64 kRunBytes = 2048;
constexpr i64 kBlockBytes = 128LL * 1024;

// A thread's private memory: see Workspace.
constexpr i64 kThreadMemoryBytes = 2048LL * 1024;
constexpr i64 kStageBytes = 768LL * 1024;  // for all of its stages
constexpr i64 kCarrySlots = 2048;          // and so the most runs in a band

// No block has 2^19 elements, so its axes and one for an element's bytes are at most so many.
constexpr int kBlockRank = 19;

// The elements that a reduction evaluates at once, and the most rows or columns that a task sums.
constexpr i64 kReducedRun = 1024;

// Which blocks differ in shape from a whole one: a bit for each axis along which a block is the
// last and shorter, and this one for the first block along a shifted axis.
using Edges = u64;
constexpr Edges kShifted = 1ULL << 63;
constexpr Edges kNoEdges = ~Edges{};  // those of no block

// During a block, operand o is prefetched for that same block if bit o is set, and for the next one
// if bit kOfNextBlock + o is.
constexpr int kOfNextBlock = 4;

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

// How a block's results reach the output.
enum class Output : u8 {
  cached,     // they are stored, run by run
  streamed,   // the same, past the cache
  direct,     // the one term is copied straight there, and any arithmetic done in place
  scattered,  // they are copied from a stage, since the output has no long runs
  reduced,
};

enum class CopyMethod : u8 { cells, broadcast, windows, shuffled, tiles, interleaved };

// How a block is copied between two layouts: see copier.hpp.
struct CopyPlan {
  CopyMethod method;
  TileKind tile;
  u8 gap;  // a tile's source has a cell at every so many; 1 if it is dense
  bool spreads_columns;
  // The copy's axes are the cell's, a tile's columns, its rows, and then the rest.
  u8 cell_rank;
  u8 col_rank;
  u8 row_rank;
  u8 places[kBlockRank];  // of the block's axes among those; neighbours that merge have the same
  u16 unit[kBlockRank];   // the sides of the box that the shuffles serve, along those

  BX_INLINE bool uses_tiles() const {
    return method == CopyMethod::tiles || method == CopyMethod::interleaved;
  }
};

// The axis that counts the rows or the columns that a reduction sums.
BX_INLINE int summed_axis(const KernelArgs& args) { return args.reduction == Reduction::row_sums; }

struct Range {
  i64 begin;
  i64 end;
};

// It is a SYCL kernel's argument, and those have little room.
struct Tiling {
  Output output;
  Supply supply[kOperands];  // the output's own is `staged` if it is computed in a stage
  bool is_mirrored;          // blocks go in pairs: see Plan::mirror
  bool has_table;            // KernelArgs::table lists the outermost axis
  u8 prefetched;             // see kOfNextBlock
  u8 write_weight;           // a written byte counts as so much work, and a copied one as 1
  int block_work;            // of a whole block; prefetches are spread over it

  u8 block_rank;
  u8 block_axes[kBlockRank];
  int stage_strides[kOperands][kBlockRank];  // along those
  int stage_offsets[kOperands];
  int stage_bytes;             // of them all; a mirrored pair's second block has as many again
  short tile_cell;             // the size of cell that register tiles move, or 0
  CopyPlan copies[kOperands];  // of the staged inputs, and of a scattered output

  // The axes that have several blocks, in the order of the walk: see walk.hpp.
  u8 cut_rank;
  u8 cut_axes[kMaxRank];
  short band_axis;
  short band_blocks;
  short shift;  // the first block along axis 0 is shorter by this, so that the others begin a line

  // A task has a range of one matrix's bands, or several whole matrices. An assignment counts as
  // one matrix, batch included, and so does a reduction's block of several small ones.
  i64 matrices;
  i64 bands;  // of each
  i64 tasks_per_matrix;
  i64 matrices_per_task;

  u8 mirror[kMaxRank];
  TiledAxis axes[kMaxRank];

  BX_INLINE bool is_staged(int operand) const { return supply[operand] == Supply::staged; }

  BX_INLINE bool has_staged_term() const { return is_staged(kX) || is_staged(kY); }
  BX_INLINE int first_staged_term() const { return is_staged(kX) ? kX : kY; }
  BX_INLINE bool has_runs(int term) const { return supply[term] >= Supply::unstaged; }

  BX_INLINE bool has_copy(int operand) const {
    return operand == kOut ? output == Output::scattered : is_staged(operand);
  }

  // In a reduction: whether a block holds several.
  BX_INLINE bool has_small_matrices() const { return axes[2].side > 1; }

  BX_INLINE i64 side(int axis, Edges edges) const {
    if (axis == 0 && (edges & kShifted) != 0) return axes[0].side - shift;
    return (edges >> axis & 1) != 0 ? axes[axis].last_side : axes[axis].side;
  }

  BX_INLINE i64 work(Edges edges) const {
    i64 work = block_work;
    for (int i = 0; i < block_rank && edges != 0; ++i)
      work = quotient(work * side(block_axes[i], edges), axes[block_axes[i]].side);
    return work;
  }

  BX_INLINE i64 shift_of(int axis) const { return axis == 0 ? shift : 0; }

  BX_INLINE i64 tasks() const { return tasks_per_matrix * ceil_div(matrices, matrices_per_task); }

  // Counts the bands of all matrices.
  BX_INLINE Range bands_of(i64 task) const {
    const i64 outer = quotient(task, tasks_per_matrix);
    const i64 share = task - outer * tasks_per_matrix;
    const i64 first = outer * matrices_per_task;
    const i64 count = min(matrices_per_task, matrices - first) * bands;
    return {first * bands + quotient(count * share, tasks_per_matrix),
            first * bands + quotient(count * (share + 1), tasks_per_matrix)};
  }
};

// The family's optional mechanisms. Any may be turned off, to measure what it earns
// (bench/mechanisms.py) or to test what takes its place. Each tile kind has a bit too: see
// `allows`.
enum class Mechanism : int {
  interleaved = kTileKinds,  // a side too short for a tile: pixels, channels, complex parts
  shuffled,                  // several short axes of small elements
  windows,                   // a short axis that is reversed, reordered or cut
  spread_columns,            // bytes and halves whose pitch is a power of two
  direct,                    // what fits the cache needs no stage
  shift,                     // rows that all begin alike need no carry
  bands,                     // keep a large transposed term's runs going
  constants,                 // a scale or a bias for each channel
  two_passes,                // sums with three different fastest axes
  line_tiles,                // transposes in the cache: see line_tiling.hpp
  broadcast,                 // a scale for each short group, or one channel as several
};

// The dtypes that a kernel has loops for, besides its compute type. A SYCL device compiles a kernel
// as the program runs, and takes time for each loop.
enum class Converts : int { nothing, halves, all };

// What a tiling must know of the processor.
struct Processor {
  i64 streaming_bytes;  // outputs this large may bypass the cache
  Registers registers;
  int prefers_cached_stores;  // see host/launcher.hpp
  int has_one_tile_size;      // a kernel has register tiles for one size of cell, not for all
  int disabled;               // a bit for each Mechanism and TileKind

  bool allows(auto mechanism) const { return (disabled >> int(mechanism) & 1) == 0; }
};

// For an assignment. Reductions have reduction_tiling.hpp.
void make_tiling(const Plan& plan, const Processor& processor, int threads, Tiling& tiling);

}  // namespace bx

#include "cpu/tiling.hpp"

#include <bit>

namespace bx {
namespace {

struct BlockShape {
  i64 rows;
  i64 cols;
};

// By element size: 1, 2, 4, 8 and 16 bytes. Memory is only fast in runs of several lines, so
// blocks that come from it are about 512 bytes each way, as far as a stage allows. Blocks that
// come from the cache fit its first level instead.
constexpr BlockShape kFromMemory[] = {{256, 256}, {128, 256}, {128, 128}, {64, 64}, {32, 32}};
constexpr BlockShape kFromCache[] = {{128, 256}, {64, 128}, {64, 128}, {32, 64}, {16, 32}};
constexpr i64 kSwapSide[] = {256, 128, 128, 64, 32};

// A block that is contiguous in memory needs no more than this to be fast.
constexpr i64 kContiguousBlockBytes = 4LL * 1024;
// Large enough to use most of each page that it touches, in the output and in the input.
constexpr i64 kTaskBytes = 4 << 20;
constexpr i64 kSharedRowBytes = 4LL * 1024;  // shorter rows are never split between tasks
constexpr i64 kSmallBytes = 1 << 20;         // about a second-level cache
constexpr i64 kTasksPerThread = 4;
constexpr i64 kReductionTasks = 256;
constexpr i64 kLeastReductionTaskBytes = 512LL * 1024;

bool writes_over_a_term(const KernelArgs& args) {
  // In a table the base addresses say nothing, and its matrices are seldom large.
  return args.table != 0 || (args.terms > 0 && args.x.address == args.out.address) ||
         (args.terms > 1 && args.y.address == args.out.address);
}

// An odd number of lines, so that a stage's rows fall into different cache sets.
i64 stage_pitch(i64 row_bytes) { return round_up(row_bytes, kLineBytes) | kLineBytes; }

// Short rows, written one by one, would begin or end in a partial line too often. Streaming makes
// that dearer, and then the limit is a stage that still holds four lines of a transposed term's
// runs.
bool has_short_rows(const Plan& plan, const Tiling& tiling) {
  const i64 row_bytes = plan.args.cols * plan.args.size;
  if (!tiling.streams) return row_bytes <= 2 * kLineBytes;
  if (plan.kernel == Kernel::linear) return row_bytes <= 16 * kLineBytes;
  return plan.args.cols * 4 * kLineBytes <= kStageBytes;
}

void shape_blocks(const Plan& plan, Tiling& tiling) {
  const KernelArgs& args = plan.args;
  const int size_class = std::countr_zero(u32(args.size));
  const i64 line = kLineBytes >> size_class;
  const i64 row_bytes = args.cols * args.size;
  BlockShape shape = (tiling.prefetches ? kFromMemory : kFromCache)[size_class];

  if (tiling.swaps) {
    shape = {kSwapSide[size_class], kSwapSide[size_class]};
  } else if (tiling.skips_stage && plan.kernel == Kernel::tile && !tiling.packed) {
    shape.cols = kSharedRowBytes >> size_class;
  } else if (tiling.packed) {
    // A transposed term is read in runs as long as the block is tall.
    const i64 least = plan.kernel == Kernel::linear ? 1 : min(shape.rows, kStageBytes / row_bytes);
    shape = {max(least, kContiguousBlockBytes / row_bytes / line * line), args.cols};
  } else if (plan.kernel == Kernel::linear) {
    const i64 cols = min(args.cols, kStageBytes / 2 / args.size);
    shape = {max<i64>(kContiguousBlockBytes / (cols * args.size), 1), round_up(cols, line)};
  } else if (args.rows < shape.rows) {
    const i64 cols = kContiguousBlockBytes / (args.rows * kLineBytes) * line;
    shape.cols = max(shape.cols, cols);
  }
  if (args.reduction != Reduction::none && plan.kernel != Kernel::linear) {
    shape.cols = min(shape.cols, kReducedRun);
  }
  if (args.reduction == Reduction::column_sums) shape.cols = min(shape.cols, kReducedRun);
  if (args.reduction == Reduction::row_sums) shape.rows = min(shape.rows, kReducedRun);
  tiling.rows.block = min(shape.rows, args.rows);
  tiling.cols.block = min(shape.cols, args.cols);

  // A streamed block may reach one line further: see Walk::trim.
  const i64 staged_cols = min(args.cols, shape.cols + (tiling.streams ? line : 0));
  tiling.pitch = tiling.packed ? row_bytes : stage_pitch(staged_cols * args.size);

  const bool holds_a_matrix = tiling.rows.block == args.rows && tiling.cols.block == args.cols;
  tiling.matrices.block = 1;
  if (holds_a_matrix && args.batch_rank > 0 && args.reduction == Reduction::none) {
    tiling.matrices.block = ceil_div(kContiguousBlockBytes, args.rows * tiling.pitch);
  }
}

// Gives a task up to `blocks` blocks along one axis, evenly, and returns what remains of them.
i64 divide(Division& division, i64 extent, i64 blocks) {
  const i64 available = ceil_div(extent, division.block);
  const i64 taken = ceil_div(available, ceil_div(available, max<i64>(blocks, 1)));
  division.task = taken * division.block;
  division.tasks = ceil_div(available, taken);
  return max<i64>(blocks / taken, 1);
}

void shape_tasks(const Plan& plan, Tiling& tiling, i64 task_bytes) {
  const KernelArgs& args = plan.args;
  if (args.reduction == Reduction::none && task_bytes >= output_bytes(args)) {
    tiling.rows = {tiling.rows.block, args.rows, 1};
    tiling.cols = {tiling.cols.block, args.cols, 1};
    tiling.matrices = {tiling.matrices.block, args.matrices, 1};
    return;
  }
  i64 blocks =
      task_bytes / (tiling.matrices.block * tiling.rows.block * tiling.cols.block * args.size);
  if (args.reduction != Reduction::none && !plan.grid_reduction) {
    // A task sums one block's worth of lines. It has them whole, unless they are all there are.
    const bool sums_rows = args.reduction == Reduction::row_sums;
    Division& lines = sums_rows ? tiling.rows : tiling.cols;
    const i64 length = sums_rows ? args.cols : args.rows;
    divide(lines, sums_rows ? args.rows : args.cols, 1);
    blocks =
        divide(sums_rows ? tiling.cols : tiling.rows, length, lines.tasks > 1 ? length : blocks);
    if (lines.tasks > 1) blocks = 1;
  } else if (!tiling.prefetches || (plan.kernel == Kernel::linear && !tiling.packed)) {
    // Whole rows: threads that shared rows would fight over the lines at their border.
    const i64 least = kSharedRowBytes / (tiling.cols.block * args.size);
    blocks = divide(tiling.rows, args.rows, divide(tiling.cols, args.cols, max(blocks, least)));
  } else {
    // Roughly square, which keeps the pages of both input and output within the TLB's reach.
    const i64 side = i64(1) << (std::bit_width(u64(blocks)) + 1) / 2;
    const i64 col_blocks = ceil_div(args.cols, tiling.cols.block);
    divide(tiling.rows, args.rows, min(blocks, max(side, blocks / col_blocks)));
    blocks = divide(tiling.cols, args.cols, blocks / (tiling.rows.task / tiling.rows.block));
  }
  divide(tiling.matrices, args.matrices, blocks);
}

}  // namespace

Tiling make_tiling(const Plan& plan, i64 streaming_bytes, int threads) {
  const KernelArgs& args = plan.args;
  const i64 bytes = output_bytes(args);
  const bool reduces = args.reduction != Reduction::none;
  Tiling tiling{};
  if (bytes == 0) {  // the norms of empty matrices
    tiling.rows = tiling.cols = {1, 1, 1};
    tiling.matrices = {1, args.matrices, 1};
    return tiling;
  }
  tiling.swaps = plan.kernel == Kernel::swap;
  tiling.prefetches = reduces ? bytes >= kLeastReductionTaskBytes : bytes >= streaming_bytes;
  // A line that was just read is in the cache already, so streaming it would save nothing.
  tiling.streams = tiling.prefetches && !reduces && args.out.access == Access::along &&
                   args.alignment >= args.size && !writes_over_a_term(args);
  tiling.packed = !reduces && !tiling.swaps && args.out.access == Access::along &&
                  args.out.row_stride == args.cols * args.size && has_short_rows(plan, tiling);
  tiling.is_small = bytes <= kSmallBytes && !tiling.prefetches;
  // Rows that share cache sets push each other out, unless each tile completes its lines.
  const bool is_crowded = args.out.row_stride % 1024 == 0 && (!tiling.is_small || args.size < 4);
  tiling.skips_stage = args.type == Type::bits && args.terms == 1 && args.x.conjugate == 0 &&
                       !tiling.prefetches && !tiling.swaps && !is_crowded;
  shape_blocks(plan, tiling);
  if (reduces) {
    shape_tasks(plan, tiling, max(bytes / kReductionTasks, kLeastReductionTaskBytes));
  } else {
    shape_tasks(plan, tiling,
                min(threads > 1 ? bytes / (threads * kTasksPerThread) : bytes, kTaskBytes));
  }
  return tiling;
}

}  // namespace bx

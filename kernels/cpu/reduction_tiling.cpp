#include "cpu/reduction_tiling.hpp"

#include <algorithm>
#include <bit>

#include "cpu/blocks.hpp"
#include "cpu/copy_plan.hpp"
#include "cpu/route.hpp"

namespace bx {
namespace {

constexpr i64 kTasks = 256;
constexpr i64 kLeastTaskBytes = 512 * kKiB;

void choose_sides(const Plan& plan, const Tiling& tiling, int* sides) {
  const i64 cols = plan.axes[0].extent;
  const i64 rows = plan.axes[1].extent;
  const i64 volume =
      (kBlockBytes >> int(tiling.is_staged(kX)) >> int(tiling.is_staged(kY))) / plan.args.size;
  const i64 square = i64(1) << std::bit_width(u64(volume) - 1) / 2;
  i64 widest = tiling.has_staged_term() ? max(square, volume / rows) : volume;
  if (plan.args.reduction == Reduction::column_sums) widest = min(widest, kReducedRun);
  std::fill_n(sides, plan.rank, 1);
  sides[0] = int(min(cols, widest));
  sides[1] = int(min(rows, min(volume / sides[0], kReducedRun)));
  if (plan.rank > 2 && sides[0] == cols && sides[1] == rows && !plan.is_mirrored)
    sides[2] = int(min(plan.axes[2].extent, volume / (cols * rows)));
}

void share_out(const Plan& plan, i64 task_bytes, Tiling& tiling) {
  tiling.matrices = count_from(plan, 3) * blocks_along(tiling, 2);
  tiling.bands = count_bands(2, tiling);
  const i64 matrix_bytes = output_bytes(plan) / tiling.matrices;
  tiling.tasks_per_matrix = std::clamp<i64>(matrix_bytes / task_bytes, 1, tiling.bands);
  // A strip is one block's worth of the fibers that are summed. With several strips of several
  // blocks, each task takes one whole strip.
  const int fibers = summed_axis(plan.args);
  const i64 strips = blocks_along(tiling, fibers);
  if (!plan.grid_reduction && strips > 1 && tiling.bands > strips) {
    tiling.tasks_per_matrix = strips;
    if (fibers == 0) std::swap(tiling.cut_axes[0], tiling.cut_axes[1]);
  }
  tiling.matrices_per_task = tiling.tasks_per_matrix > 1 ? 1 : ceil_div(task_bytes, matrix_bytes);
}

}  // namespace

void make_reduction_tiling(const Plan& plan, const Processor& processor, Tiling& tiling) {
  route_reduction(plan, processor, tiling);
  int sides[kMaxRank];
  choose_sides(plan, tiling, sides);
  tiling.axes[2] = {{1}, 1, 1, 1};  // in case there is no batch
  const i64 block_runs = cut_blocks(plan, sides, tiling);
  if (plan.grid_reduction) join_bands(processor, block_runs, kTasks, tiling);
  const i64 bytes = output_bytes(plan);
  const i64 task_bytes = max(bytes / kTasks, kLeastTaskBytes);
  share_out(plan, task_bytes, tiling);
  plan_copies(plan.args, processor, min(task_bytes, bytes) / plan.args.size, tiling);
}

}  // namespace bx

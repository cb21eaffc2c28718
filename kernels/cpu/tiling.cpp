// Cuts an assignment into blocks and tasks, for the route that route.cpp has chosen.
#include "cpu/tiling.hpp"

#include "cpu/blocks.hpp"
#include "cpu/copy_plan.hpp"
#include "cpu/route.hpp"
#include "plan/axes.hpp"
#include "plan/box.hpp"

namespace bx {
namespace {

// Where runs are long anyway, a stage this small never leaves the first-level cache.
constexpr i64 kSmallStageBytes = 4 * kKiB;

constexpr i64 kTaskBytes = 32 << 20;  // each task leaves partial lines at both ends of its runs
constexpr i64 kTasksPerThread = 4;

// In elements: what fits the cache, and the stages' memory too.
i64 block_volume(const Plan& plan, const Tiling& tiling) {
  const int blocks = tiling.prefetched != 0 ? 2 : 1;  // in the cache at once
  const bool caches_output = tiling.output != Output::streamed && !plan.writes_over_a_term;
  int cached_size = caches_output ? blocks * plan.args.size : 0;
  int staged_size = 1;
  for (int o = 0; o < kOperands; ++o) {
    const int own = element_size(plan, o);
    const int staged = tiling.is_staged(o) && tiling.output != Output::direct ? own : 0;
    staged_size += staged;
    if (o < kArrays) cached_size += staged + (o != kOut && tiling.has_runs(o) ? blocks * own : 0);
  }
  const i64 cached = kBlockBytes * (blocks + 1) / max(cached_size, 1);
  return min(cached, kStageBytes / 2 / staged_size) >> int(plan.is_mirrored);
}

BoxGoal box_goal(const Plan& plan, const Tiling& tiling, RunGoals runs, int threads) {
  i64 volume = block_volume(plan, tiling);
  if (threads > 1) volume = min(volume, ceil_div(plan.elements, threads * kTasksPerThread));
  const auto run = [&](int o) {
    return tiling.has_runs(o) ? runs.term / element_size(plan, o) : 0;
  };
  const bool has_stage = tiling.has_staged_term() && tiling.output != Output::direct;
  return {{runs.out / plan.args.size, run(kX), run(kY)},
          volume,
          int(kLineBytes / plan.args.size),
          has_stage ? kSmallStageBytes / element_size(plan, tiling.first_staged_term()) : volume};
}

// If all rows start at one offset in a line, the first block is shortened, so that the rest are
// aligned and need no carry.
void end_blocks_at_lines(const Plan& plan, Tiling& tiling) {
  const int size = plan.args.size;
  TiledAxis& first = tiling.axes[0];
  if ((output_stride_bits(plan, 1) | first.side * size) % kLineBytes != 0 ||
      blocks_along(tiling, 0) < 4 || first.extent * size < 2 * kRunBytes) {
    return;
  }
  tiling.shift = short(plan.args.operands[kOut].address % kLineBytes / size);
  first.last_side = int((first.extent + tiling.shift - 1) % first.side + 1);
}

}  // namespace

void make_tiling(const Plan& plan, const Processor& processor, int threads, Tiling& tiling) {
  const RunGoals runs = route_assignment(plan, processor, threads, tiling);
  int sides[kMaxRank];
  choose_box(plan.axes, plan.rank, box_goal(plan, tiling, runs, threads), sides);
  const i64 block_runs = cut_blocks(plan, sides, tiling);
  if (tiling.output == Output::streamed && processor.allows(Mechanism::shift))
    end_blocks_at_lines(plan, tiling);
  // Half of a mirrored walk's blocks are skipped, and not evenly.
  const i64 tasks = threads * kTasksPerThread * (plan.is_mirrored ? 4 : 1);
  if (tiling.output != Output::direct) join_bands(processor, block_runs, 4 * tasks, tiling);

  tiling.matrices = tiling.matrices_per_task = 1;
  tiling.bands = count_bands(plan.rank, tiling) * max<i64>(plan.table_length, 1);
  const i64 least_tasks = ceil_div(output_bytes(plan), kTaskBytes);
  tiling.tasks_per_matrix = threads > 1 ? min(round_up(least_tasks, tasks), tiling.bands) : 1;
  plan_copies(plan.args, processor, quotient(plan.elements, tiling.tasks_per_matrix), tiling);
}

}  // namespace bx

#include "cpu/triangle_tiling.hpp"

#include "cpu/route.hpp"

namespace bx {
namespace {

constexpr i64 kTasksPerThread = 16;  // half of the blocks are empty, and not evenly
constexpr i64 kRowsInBlock = 8;

TriangleMethod method_for(const Plan& plan, const TriangleTiling& tiling) {
  // Making the list costs as much as moving a few matrices, and long rows move as well without it.
  const bool is_short = tiling.n <= kMostListedSide && tiling.n * plan.args.size < 512;
  if (is_short && count_from(plan, 2) >= 4 * kListedAtOnce) return TriangleMethod::listed;
  const bool is_straight = plan.triangle.writes_mirror == 0 && tiling.out.runs_along_rows != 0;
  return is_straight ? TriangleMethod::rows : TriangleMethod::staged;
}

}  // namespace

void make_triangle_tiling(const Plan& plan, const Processor& processor, int threads,
                          TriangleTiling& tiling) {
  const int size = plan.args.size;
  const i64 n = tiling.n = plan.axes[0].extent;
  tiling.work = plan.triangle;
  tiling.out = triangle_layout(plan, kOut);
  tiling.source = plan.args.terms > 0 ? triangle_layout(plan, kX) : TriangleLayout{};
  tiling.is_upper = (plan.args.terms > 0 ? tiling.source : tiling.out).runs_along_rows == 0;
  if (tiling.is_upper)
    tiling.out = tiling.out.transposed(), tiling.source = tiling.source.transposed();
  tiling.method = method_for(plan, tiling);

  const bool is_rows = tiling.method == TriangleMethod::rows;
  const bool is_small = n <= staged_triangle_side(size);
  tiling.block_rows = is_rows && !is_small ? kRowsInBlock : staged_triangle_side(size);
  tiling.block_cols = is_rows ? kMostTriangleRunBytes / size : tiling.block_rows;
  tiling.down = ceil_div(n, tiling.block_rows);
  tiling.across = ceil_div(n, tiling.block_cols);
  tiling.blocks = tiling.down * tiling.across * count_from(plan, 2);
  tiling.tasks = threads > 1 ? min(threads * kTasksPerThread, tiling.blocks) : 1;

  // In halves of a square: the one that is read, and one or two that are written.
  const i64 halves = plan.args.terms + plan.triangle.writes_own + plan.triangle.writes_mirror;
  tiling.prefetches = fills_cache(plan.elements / 2, halves * size, processor);
  // A small matrix's runs are mostly partial lines, which can't be streamed.
  tiling.streams = tiling.prefetches && processor.prefers_cached_stores == 0 && n * size >= 512;

  tiling.batch[0] = {1, {}};
  for (int i = 2; i < plan.rank; ++i)
    tiling.batch[i - 2] = {plan.axes[i].extent,
                           {plan.axes[i].stride[kOut], plan.axes[i].stride[kX]}};
  tiling.batch_rank = max(plan.rank - 2, 1);
}

}  // namespace bx

#include "plan/plan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "plan/axes.hpp"
#include "plan/overlap.hpp"
#include "plan/terms.hpp"

namespace bx {
namespace {

// The two axes that a norm is over. The problem keeps the others, as the batch.
struct Matrix {
  Axis rows;
  Axis cols;
};

constexpr Axis kUnitAxis{1, 0, 0, 0};

// They are the last two. Columns follow x, unless that makes rows only a few long.
Matrix take_reduced_matrix(Problem& problem, Reduction& reduction) {
  Axis cols = take_axis(problem, problem.rank - 1);
  Axis rows = take_axis(problem, problem.rank - 1);
  const auto exchange = [&] {
    std::swap(rows, cols);
    if (grid_can_finish(reduction)) return;
    reduction = reduction == Reduction::row_sums ? Reduction::column_sums : Reduction::row_sums;
  };
  for (Axis* axis : {&rows, &cols}) {
    if (axis->extent <= 1) *axis = {axis->extent, 0, 0, 0};
    if (axis->x < 0) reverse_axis(problem, *axis);
  }
  if (rows.x != 0 && (cols.x == 0 || rows.x < cols.x)) exchange();
  if (grid_can_finish(reduction) && rows.x == cols.x * cols.extent &&
      rows.y == cols.y * cols.extent) {
    cols.extent *= std::exchange(rows, kUnitAxis).extent;
  }
  if (cols.extent <= kNarrowSide && rows.extent > kNarrowSide) exchange();
  drop_unit_axes(problem);
  sort_axes(problem);
  merge_axes(problem);
  return {rows, cols};
}

// Puts the problem's axes after those that the plan has.
void keep_views(const Problem& problem, Plan& plan) {
  plan.rank = int(std::copy_n(problem.axes, problem.rank, plan.axes + plan.rank) - plan.axes);
  plan.elements = count_from(plan, 0);
  plan.args.out = {problem.out, 0, problem.element};
  plan.args.x = {problem.x.address, int(problem.x.conjugate), problem.x.element};
  plan.args.y = {problem.y.address, int(problem.y.conjugate), problem.y.element};
}

bool terms_mirror_each_other(const Plan& plan) {
  const Axis& cols = plan.axes[0];
  const Axis& rows = plan.axes[1];
  return plan.args.terms == 2 && plan.args.x.address == plan.args.y.address &&
         rows.extent == cols.extent && rows.x == cols.y && cols.x == rows.y &&
         std::all_of(plan.axes + 2, plan.axes + plan.rank,
                     [](const Axis& axis) { return axis.x == axis.y; });
}

void plan_reduction(Problem& problem, Plan& plan) {
  const Matrix matrix = take_reduced_matrix(problem, plan.args.reduction);
  plan.axes[plan.rank++] = matrix.cols;
  plan.axes[plan.rank++] = matrix.rows;
  keep_views(problem, plan);
  plan.grid_reduction = grid_can_finish(plan.args.reduction);
  if (plan.grid_reduction && terms_mirror_each_other(plan)) {
    plan.is_mirrored = true;
    std::iota(plan.mirror, plan.mirror + plan.rank, 0);
    std::swap(plan.mirror[0], plan.mirror[1]);
  }
}

void plan_swap(const Problem& problem, Stride term, Plan& plan) {
  keep_views(problem, plan);
  plan.kernel = Kernel::swap;
  plan.is_mirrored = true;
  for (int i = 0; i < problem.rank; ++i) plan.mirror[i] = u8(partner_of(problem, term, i));
}

// Whether x is a dense matrix, or a batch, whose transpose takes its place. A fastest axis that
// both share, as a batch in Fortran order has, comes before the matrix's two.
bool suits_panels(const Problem& problem, const KernelArgs& args) {
  const i64 size = problem.element.size;
  const Axis* axes = problem.axes;
  if (problem.in_place_bytes == 0 || args.terms != 1 || problem.x.address != problem.out ||
      problem.x.element.size != size || problem.x.scalar_stride != 0 || problem.rank < 2) {
    return false;
  }
  const int first = int(problem.rank > 2 && axes[0].out == size && axes[0].x == size);
  const i64 cell = first == 1 ? axes[0].extent * size : size;
  const Axis& cols = axes[first];
  const Axis& rows = axes[first + 1];
  return cols.out == cell && rows.out == cell * cols.extent && rows.x == cell &&
         cols.x == cell * rows.extent &&
         std::all_of(axes + first + 2, axes + problem.rank,
                     [](const Axis& axis) { return axis.x == axis.out; });
}

void plan_assignment(Problem& problem, Plan& plan) {
  const KernelArgs& args = plan.args;
  sort_axes(problem);
  plan.out_may_repeat = !output_is_nested(problem);
  const Overlap x = args.terms > 0 ? classify_overlap(problem, problem.x, &Axis::x) : Overlap::none;
  const Overlap y = args.terms > 1 ? classify_overlap(problem, problem.y, &Axis::y) : Overlap::none;
  plan.copy_x_first = x == Overlap::partial;
  plan.copy_y_first =
      y == Overlap::partial || (x == Overlap::mirrored && y == Overlap::mirrored &&
                                std::any_of(problem.axes, problem.axes + problem.rank,
                                            [](const Axis& axis) { return axis.x != axis.y; }));
  if (x == Overlap::mirrored) return plan_swap(problem, &Axis::x, plan);
  if (y == Overlap::mirrored) return plan_swap(problem, &Axis::y, plan);

  for (int i = 0; i < problem.rank; ++i) {
    if (problem.axes[i].out < 0) reverse_axis(problem, problem.axes[i]);
  }
  merge_axes(problem);
  keep_views(problem, plan);
  if (plan.copy_x_first && suits_panels(problem, args)) {
    plan.kernel = Kernel::panels;
    plan.copy_x_first = false;
  }
  if (x == Overlap::same && args.type == Type::bits && (args.x.conjugate | args.converts) == 0) {
    plan.kernel = Kernel::none;
  }
}

}  // namespace

// One reduction, whose result the kernel does not need again, can be left to whichever work-group
// ends last. The 1 and infinity norms have two: the largest is known only when all sums are.
bool grid_can_finish(Reduction reduction) {
  return reduction == Reduction::squares || reduction == Reduction::largest;
}

void make_plan(Problem& problem, Plan& plan) {
  plan.args.table = plan.args.converts = 0;
  plan.args.reduction = problem.reduction;
  plan.copy_x_first = plan.copy_y_first = plan.out_may_repeat = plan.grid_reduction = false;
  plan.is_mirrored = plan.stays_cached = false;
  plan.elements = plan.rank = 0;
  plan.table_length = problem.table_length;
  plan.table_offset_bits = problem.table_offset_bits;
  plan.in_place_bytes = problem.in_place_bytes;

  const bool reduces = problem.reduction != Reduction::none;
  const int output_rank = reduces ? problem.rank - 2 : problem.rank;
  if (std::any_of(problem.axes, problem.axes + output_rank,
                  [](const Axis& axis) { return axis.extent == 0; })) {
    plan.kernel = Kernel::none;
    plan.args = {};
    return;
  }
  plan.kernel = Kernel::boxes;
  if (!reduces) drop_unit_axes(problem);
  const bool promoted_y = settle_terms(problem, plan.args);
  if (reduces) {
    plan_reduction(problem, plan);
  } else {
    plan_assignment(problem, plan);
    place_scalar(problem.x, plan, plan.args.alpha);
    place_scalar(problem.y, plan, plan.args.beta);
  }
  if (promoted_y) std::swap(plan.copy_x_first, plan.copy_y_first);
}

}  // namespace bx

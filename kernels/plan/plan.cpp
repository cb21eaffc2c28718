#include "plan/plan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "plan/axes.hpp"
#include "plan/classify.hpp"
#include "plan/overlap.hpp"
#include "plan/terms.hpp"

namespace bx {
namespace {

// The two axes that a kernel sees as a matrix. The problem keeps the others, as the batch.
struct Matrix {
  Axis rows;
  Axis cols;
};

constexpr Axis kUnitAxis{1, 0, 0, 0};

// Columns follow the output. Rows follow the first term that is fastest along another axis, since
// a tile must be short in both; with no such term they are the output's next axis.
Matrix take_matrix(Problem& problem) {
  if (problem.rank == 0) return {kUnitAxis, kUnitAxis};
  for (const Stride term : {&Axis::x, &Axis::y}) {
    const int fastest = fastest_axis(problem.axes, problem.rank, term);
    const int size = (term == &Axis::x ? problem.x : problem.y).element.size;
    if (fastest > 0 && problem.axes[0].*term != size) {
      const Axis rows = take_axis(problem, fastest);
      return {rows, take_axis(problem, 0)};
    }
  }
  const Axis cols = take_axis(problem, 0);
  return {problem.rank > 0 ? take_axis(problem, 0) : kUnitAxis, cols};
}

// A norm is over the last two axes. Columns follow x, unless that makes rows only a few long.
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

void describe(Operand& operand, const Problem& problem, const Matrix& matrix, u64 address,
              const Element& element, Stride stride) {
  const i64 row_stride = matrix.rows.*stride;
  const i64 col_stride = matrix.cols.extent > 1 ? matrix.cols.*stride : element.size;
  operand.address = address;
  operand.element = element;
  operand.row_stride = row_stride;
  operand.col_stride = col_stride;
  operand.access = col_stride == element.size   ? Access::along
                   : row_stride == element.size ? Access::across
                                                : Access::strided;
  for (int i = 0; i < min(problem.rank, kBatchAxes); ++i) {
    operand.batch_stride[i] = problem.axes[i].*stride;
  }
}

int common_alignment(const Problem& problem, const KernelArgs& args) {
  u64 bits = 64 | problem.table_offset_bits;
  const auto include = [&](const Operand& operand, Stride stride) {
    bits |= operand.address;
    if (operand.access != Access::along) bits |= operand.col_stride;
    if (operand.access != Access::across) bits |= operand.row_stride;
    for (int i = 0; i < problem.rank; ++i) bits |= problem.axes[i].*stride;
  };
  if (args.reduction == Reduction::none) include(args.out, &Axis::out);
  // A conversion's terms have sizes of their own, which would mean nothing here.
  if (args.terms > 0 && args.converts == 0) include(args.x, &Axis::x);
  if (args.terms > 1 && args.converts == 0) include(args.y, &Axis::y);
  return int(bits & -bits);
}

void fill_args(const Problem& problem, const Matrix& matrix, Plan& plan) {
  KernelArgs& args = plan.args;
  describe(args.out, problem, matrix, problem.out, problem.element, &Axis::out);
  describe(args.x, problem, matrix, problem.x.address, problem.x.element, &Axis::x);
  describe(args.y, problem, matrix, problem.y.address, problem.y.element, &Axis::y);
  args.x.conjugate = int(problem.x.conjugate);
  args.y.conjugate = int(problem.y.conjugate);
  // Operands that have no matrix must not sway the choice of kernel.
  if (args.reduction != Reduction::none) args.out.access = Access::along;
  if (args.terms < 1) args.x.access = Access::along;
  if (args.terms < 2) args.y.access = Access::along;
  // A tiled out is written row by row, so it is either `along` or of no special form.
  if (args.out.access == Access::across) args.out.access = Access::strided;

  args.rows = matrix.rows.extent;
  args.cols = matrix.cols.extent;
  args.matrices = max<i64>(problem.table_length, 1);
  args.batch_rank = min(problem.rank, kBatchAxes);
  for (int i = 0; i < problem.rank; ++i) {
    args.matrices *= problem.axes[i].extent;
    if (i < kBatchAxes) {
      args.batch_extent[i] = problem.axes[i].extent;
    } else {
      plan.excess[plan.excess_rank++] = problem.axes[i];
    }
  }
  args.alignment = common_alignment(problem, args);
}

void choose(Plan& plan, Kernel kernel, const char* reason) {
  plan.kernel = kernel;
  plan.reason = reason;
}

void choose_by_traffic(Plan& plan) {
  const auto [kernel, reason] = classify_traffic(plan);
  choose(plan, kernel, reason);
}

void keep_axes(const Problem& problem, Plan& plan) {
  plan.rank = int(std::copy_n(problem.axes, problem.rank, plan.axes) - plan.axes);
}

bool terms_mirror_each_other(const Plan& plan) {
  const KernelArgs& args = plan.args;
  return args.terms == 2 && args.x.address == args.y.address && args.rows == args.cols &&
         args.x.row_stride == args.y.col_stride && args.x.col_stride == args.y.row_stride &&
         std::all_of(plan.axes + 2, plan.axes + plan.rank,
                     [](const Axis& axis) { return axis.x == axis.y; });
}

void plan_reduction(Problem& problem, Plan& plan) {
  const Matrix matrix = take_reduced_matrix(problem, plan.args.reduction);
  fill_args(problem, matrix, plan);
  plan.axes[0] = matrix.cols;
  plan.axes[1] = matrix.rows;
  plan.rank = int(std::copy_n(problem.axes, problem.rank, plan.axes + 2) - plan.axes);
  plan.grid_reduction = grid_can_finish(plan.args.reduction);
  if (plan.grid_reduction && terms_mirror_each_other(plan)) {
    plan.is_mirrored = true;
    std::iota(plan.mirror, plan.mirror + plan.rank, 0);
    std::swap(plan.mirror[0], plan.mirror[1]);
  }
  choose_by_traffic(plan);
}

// The matrix is the first pair of axes that `term` exchanges.
void plan_swap(Problem& problem, Stride term, Plan& plan) {
  keep_axes(problem, plan);
  plan.is_mirrored = true;
  int first = -1;
  for (int i = problem.rank - 1; i >= 0; --i) {
    plan.mirror[i] = u8(partner_of(problem, term, i));
    if (plan.mirror[i] != i) first = i;
  }
  const Axis rows = take_axis(problem, plan.mirror[first]);
  const Axis cols = take_axis(problem, first);
  merge_axes(problem);
  fill_args(problem, {rows, cols}, plan);
  choose(plan, Kernel::swap, "a term is the square output's own transpose");
}

// Returns whether x is a dense matrix, or a batch, whose transpose takes its place. A fastest axis
// that both share, as a batch in Fortran order has, is then the first of the batch axes.
bool plan_panels(Problem& problem, Plan& plan) {
  const i64 size = problem.element.size;
  const Axis* axes = problem.axes;
  if (problem.in_place_bytes == 0 || plan.args.terms != 1 || problem.x.address != problem.out ||
      problem.x.element.size != size || problem.x.scalar_stride != 0 || problem.rank < 2 ||
      problem.rank > kBatchAxes + 2) {
    return false;
  }
  const int first = int(problem.rank > 2 && axes[0].out == size && axes[0].x == size);
  const i64 cell = first == 1 ? axes[0].extent * size : size;
  const Axis cols = axes[first];
  const Axis rows = axes[first + 1];
  if (cols.out != cell || rows.out != cell * cols.extent || rows.x != cell ||
      cols.x != cell * rows.extent ||
      std::any_of(axes + first + 2, axes + problem.rank,
                  [](const Axis& axis) { return axis.x != axis.out; })) {
    return false;
  }
  take_axis(problem, first + 1);
  take_axis(problem, first);
  fill_args(problem, {rows, cols}, plan);
  plan.copy_x_first = false;
  choose(plan, Kernel::panels, "a dense matrix is transposed onto itself");
  return true;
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
  keep_axes(problem, plan);
  if (plan.copy_x_first && plan_panels(problem, plan)) return;
  const Matrix matrix = take_matrix(problem);
  fill_args(problem, matrix, plan);
  if (x == Overlap::same && args.type == Type::bits && (args.x.conjugate | args.converts) == 0) {
    choose(plan, Kernel::none, "the output is its own input, unchanged");
  } else {
    choose_by_traffic(plan);
  }
}

}  // namespace

// One reduction, whose result the kernel does not need again, can be left to whichever work-group
// ends last. The 1 and infinity norms have two: the largest is known only when all sums are.
bool grid_can_finish(Reduction reduction) {
  return reduction == Reduction::squares || reduction == Reduction::largest;
}

void make_plan(Problem& problem, Plan& plan) {
  plan.args = {};
  plan.args.size = problem.element.size;
  plan.args.reduction = problem.reduction;
  plan.copy_x_first = plan.copy_y_first = plan.out_may_repeat = plan.grid_reduction = false;
  plan.is_mirrored = false;
  plan.rank = plan.excess_rank = 0;
  plan.table_length = problem.table_length;
  plan.table_offset_bits = problem.table_offset_bits;
  plan.in_place_bytes = problem.in_place_bytes;

  const bool reduces = problem.reduction != Reduction::none;
  const int output_rank = reduces ? problem.rank - 2 : problem.rank;
  if (std::any_of(problem.axes, problem.axes + output_rank,
                  [](const Axis& axis) { return axis.extent == 0; })) {
    choose(plan, Kernel::none, "the output is empty");
    return;
  }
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

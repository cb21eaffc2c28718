#include "plan/plan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "plan/axes.hpp"
#include "plan/classify.hpp"
#include "plan/overlap.hpp"
#include "plan/scalars.hpp"

namespace bx {
namespace {

// The two axes that a kernel sees as a matrix. The problem keeps the others, as the batch.
struct Matrix {
  Axis rows;
  Axis cols;
};

constexpr Axis kUnitAxis{1, 0, 0, 0};

bool is_complex(Type type) { return type == Type::c64 || type == Type::c128; }

Scalar round_scalar(const Term& term, Type type) {
  if (term.scalar_address != 0) return {term.scalar_address, 0, 0, 0, term.scalar_type, 0};
  const u64 real = bit_cast<u64>(term.real);
  const u64 imag = bit_cast<u64>(term.imag);
  if (type == Type::f64 || type == Type::c128) return {0, real, imag, 0, Type::c128, 0};
  const auto round = [](u64 bits) { return bits == 0 ? 0 : bit_cast<u32>(round_to_float(bits)); };
  return {0, round(real), round(imag), 0, Type::c64, 0};
}

// Compares bits, since the caller's thread may be treating subnormals as zero.
bool equals(const Scalar& scalar, float value) {
  const bool is_double = scalar.type == Type::c128;
  const u64 sign = is_double ? 1ULL << 63 : 1ULL << 31;
  const u64 bits = is_double ? bit_cast<u64>(double(value)) : bit_cast<u32>(value);
  const u64 real = value == 0 ? scalar.real & ~sign : scalar.real;
  return scalar.address == 0 && real == bits && (scalar.imag & ~sign) == 0;
}

// Drops terms with a zero scalar, and notices a move. Returns whether y took the place of x.
bool settle_terms(Problem& problem, KernelArgs& args) {
  args.alpha = round_scalar(problem.x, problem.type);
  args.beta = round_scalar(problem.y, problem.type);
  const bool reads_x = !equals(args.alpha, 0);
  const bool reads_y = !equals(args.beta, 0);
  const bool promote_y = reads_y && !reads_x;
  args.terms = int(reads_x) + int(reads_y);
  if (promote_y) {
    std::swap(problem.x, problem.y);
    std::swap(args.alpha, args.beta);
  }
  for (int i = 0; i < problem.rank; ++i) {
    Axis& axis = problem.axes[i];
    if (promote_y) axis.x = axis.y;
    if (args.terms < 1) axis.x = 0;
    if (args.terms < 2) axis.y = 0;
  }
  if (args.terms < 1) problem.x = {};
  if (args.terms < 2) problem.y = {};

  const bool is_move = args.terms == 0 || (args.terms == 1 && equals(args.alpha, 1));
  args.type = is_move && problem.reduction == Reduction::none ? Type::bits : problem.type;
  return promote_y;
}

// Columns follow the output. Rows follow the first term that is fastest along another axis, since
// a tile must be short in both; with no such term they are the output's next axis.
Matrix take_matrix(Problem& problem) {
  if (problem.rank == 0) return {kUnitAxis, kUnitAxis};
  for (const Stride term : {&Axis::x, &Axis::y}) {
    const int fastest = fastest_axis(problem.axes, problem.rank, term);
    if (fastest > 0 && problem.axes[0].*term != problem.size) {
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
              Stride stride) {
  const i64 row_stride = matrix.rows.*stride;
  const i64 col_stride = matrix.cols.extent > 1 ? matrix.cols.*stride : problem.size;
  operand.address = address;
  operand.element = {problem.type, problem.size, 0};
  operand.row_stride = row_stride;
  operand.col_stride = col_stride;
  operand.access = col_stride == problem.size   ? Access::along
                   : row_stride == problem.size ? Access::across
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
  if (args.terms > 0) include(args.x, &Axis::x);
  if (args.terms > 1) include(args.y, &Axis::y);
  return int(bits & -bits);
}

void fill_args(const Problem& problem, const Matrix& matrix, Plan& plan) {
  KernelArgs& args = plan.args;
  describe(args.out, problem, matrix, problem.out, &Axis::out);
  describe(args.x, problem, matrix, problem.x.address, &Axis::x);
  describe(args.y, problem, matrix, problem.y.address, &Axis::y);
  args.x.conjugate = int(problem.x.conjugate && is_complex(problem.type));
  args.y.conjugate = int(problem.y.conjugate && is_complex(problem.type));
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

bool is_dense_transpose_in_place(const KernelArgs& args) {
  return args.terms == 1 && args.x.address == args.out.address &&
         args.out.access == Access::along && args.x.access == Access::across &&
         args.out.row_stride == args.cols * args.size &&
         args.x.col_stride == args.rows * args.size &&
         std::ranges::equal(args.x.batch_stride, args.out.batch_stride);
}

void keep_axes(const Problem& problem, Plan& plan) {
  plan.rank = int(std::copy_n(problem.axes, problem.rank, plan.axes) - plan.axes);
}

void pair_axes(Plan& plan, int first, int second) {
  plan.is_mirrored = true;
  std::iota(plan.mirror, plan.mirror + plan.rank, 0);
  std::swap(plan.mirror[first], plan.mirror[second]);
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
  if (plan.grid_reduction && terms_mirror_each_other(plan)) pair_axes(plan, 0, 1);
  choose_by_traffic(plan);
}

void plan_assignment(Problem& problem, Plan& plan) {
  KernelArgs& args = plan.args;
  drop_unit_axes(problem);
  sort_axes(problem);
  plan.out_may_repeat = !output_is_nested(problem);
  const Sharing x = args.terms > 0 ? classify_overlap(problem, problem.x, &Axis::x) : Sharing{};
  const Sharing y = args.terms > 1 ? classify_overlap(problem, problem.y, &Axis::y) : Sharing{};
  const Sharing& mirror = x.overlap == Overlap::mirrored ? x : y;
  plan.copy_x_first = x.overlap == Overlap::partial;
  plan.copy_y_first = y.overlap == Overlap::partial ||
                      (y.overlap == Overlap::mirrored &&
                       (y.first_axis != mirror.first_axis || y.second_axis != mirror.second_axis));

  if (mirror.overlap == Overlap::mirrored) {
    keep_axes(problem, plan);
    pair_axes(plan, mirror.first_axis, mirror.second_axis);
    const Axis rows = take_axis(problem, mirror.second_axis);
    const Axis cols = take_axis(problem, mirror.first_axis);
    merge_axes(problem);
    fill_args(problem, {rows, cols}, plan);
    choose(plan, Kernel::swap, "a term is the square output's own transpose");
    return;
  }

  for (int i = 0; i < problem.rank; ++i) {
    if (problem.axes[i].out < 0) reverse_axis(problem, problem.axes[i]);
  }
  merge_axes(problem);
  keep_axes(problem, plan);
  const Matrix matrix = take_matrix(problem);
  fill_args(problem, matrix, plan);
  if (x.overlap == Overlap::same && args.type == Type::bits && args.x.conjugate == 0) {
    choose(plan, Kernel::none, "the output is its own input, unchanged");
  } else if (plan.copy_x_first && plan.excess_rank == 0 && is_dense_transpose_in_place(args) &&
             args.rows * args.cols * args.size >= problem.in_place_bytes) {
    plan.copy_x_first = false;
    choose(plan, Kernel::panels, "a large dense matrix is transposed onto itself");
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
  plan.args.size = problem.size;
  plan.args.reduction = problem.reduction;
  plan.copy_x_first = plan.copy_y_first = plan.out_may_repeat = plan.grid_reduction = false;
  plan.is_mirrored = false;
  plan.rank = plan.excess_rank = 0;
  plan.table_length = problem.table_length;
  plan.table_offset_bits = problem.table_offset_bits;

  const bool reduces = problem.reduction != Reduction::none;
  const int output_rank = reduces ? problem.rank - 2 : problem.rank;
  if (std::any_of(problem.axes, problem.axes + output_rank,
                  [](const Axis& axis) { return axis.extent == 0; })) {
    choose(plan, Kernel::none, "the output is empty");
    return;
  }
  const bool promoted_y = settle_terms(problem, plan.args);
  if (reduces) {
    plan_reduction(problem, plan);
  } else {
    plan_assignment(problem, plan);
  }
  if (promoted_y) std::swap(plan.copy_x_first, plan.copy_y_first);
}

}  // namespace bx

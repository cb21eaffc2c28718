#include "plan/plan.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "plan/axes.hpp"
#include "plan/types.hpp"

namespace bx {
namespace {

constexpr Axis kUnitAxis{1, {}};

// How a term's memory relates to the output's.
enum class Overlap : int {
  none,
  same,      // element for element
  mirrored,  // element for element, once pairs of axes are exchanged
  partial,   // anything else that might share memory
};

std::span<Axis> axes_of(Plan& plan, int first = 0) {
  return {plan.axes + first, plan.axes + plan.rank};
}

bool terms_have_equal_strides(const Axis& axis) { return axis.stride[kX] == axis.stride[kY]; }

// One reduction, whose result the kernel does not need again, can be left to whichever work-group
// ends last. The 1 and infinity norms have two: the largest is known only when all sums are.
bool grid_can_finish(Reduction reduction) {
  return reduction == Reduction::squares || reduction == Reduction::largest;
}

// Columns follow x, unless that makes rows only a few long.
void arrange_matrix(Plan& plan) {
  Axis& cols = plan.axes[0];
  Axis& rows = plan.axes[1];
  const auto exchange = [&] {
    std::swap(rows, cols);
    Reduction& sums = plan.args.reduction;
    if (plan.grid_reduction) return;
    sums = sums == Reduction::row_sums ? Reduction::column_sums : Reduction::row_sums;
  };
  for (Axis* axis : {&rows, &cols}) {
    // With nothing to read, a matrix of any size has the norm of one zero.
    if (axis->extent == 1 || plan.args.terms == 0) *axis = kUnitAxis;
    if (axis->stride[kX] < 0) reverse_axis(plan, *axis);
  }
  if (is_faster(rows.stride[kX], cols.stride[kX])) exchange();
  if (plan.grid_reduction && cols.continues_in(rows)) {
    cols.extent *= std::exchange(rows, kUnitAxis).extent;
  }
  if (cols.extent <= kNarrowSide && rows.extent > kNarrowSide) exchange();
}

void plan_reduction(const Problem& problem, Plan& plan) {
  plan.grid_reduction = grid_can_finish(problem.reduction);
  arrange_matrix(plan);
  sort_axes(plan, 2);
  merge_axes(plan, 2);
  const Axis& cols = plan.axes[0];
  const Axis& rows = plan.axes[1];
  plan.is_mirrored = plan.grid_reduction && problem.terms_share_start != 0 &&
                     rows.extent == cols.extent && rows.stride[kX] == cols.stride[kY] &&
                     cols.stride[kX] == rows.stride[kY] &&
                     std::ranges::all_of(axes_of(plan, 2), terms_have_equal_strides);
  if (!plan.is_mirrored) return;
  std::iota(plan.mirror, plan.mirror + plan.rank, 0);
  std::swap(plan.mirror[0], plan.mirror[1]);
}

// For a kernel that reads nothing that it writes, and gives its first few axes a meaning.
void plan_apart(Kernel kernel, int fixed_axes, Plan& plan) {
  plan.kernel = kernel;
  sort_axes(plan, fixed_axes);
  merge_axes(plan, fixed_axes);
}

// The axis that a term exchanges with `axis`, which may be that one itself, or -1.
int partner_of(const Plan& plan, int term, const Axis& axis) {
  for (int i = 0; i < plan.rank; ++i) {
    const Axis& other = plan.axes[i];
    if (other.extent == axis.extent && other.stride[term] == axis.stride[kOut] &&
        other.stride[kOut] == axis.stride[term]) {
      return i;
    }
  }
  return -1;
}

Overlap classify_overlap(const Problem& problem, const Plan& plan, int term, bool is_for_host) {
  const OperandFacts& facts = problem.operands[term];
  if (facts.alias == Alias::apart) return Overlap::none;
  if (facts.alias == Alias::crosses || facts.element.size != problem.operands[kOut].element.size) {
    return Overlap::partial;
  }
  int pairs = 0;
  for (int i = 0; i < plan.rank; ++i) {
    const int partner = partner_of(plan, term, plan.axes[i]);
    if (partner < 0) return Overlap::partial;
    pairs += int(partner > i);
  }
  if (pairs > 1 && !is_for_host) return Overlap::partial;
  return pairs == 0 ? Overlap::same : Overlap::mirrored;
}

// Whether x is a dense matrix, or a batch, whose transpose takes its place. A fastest axis that
// both share, as a batch in Fortran order has, comes before the matrix's two.
bool suits_panels(const Problem& problem, Plan& plan) {
  const KernelArgs& args = plan.args;
  const i64 size = args.size;
  if (args.terms != 1 || problem.operands[kX].alias != Alias::same_start ||
      args.operands[kX].element.size != size || args.varies[0] != 0 || plan.rank < 2) {
    return false;
  }
  const auto is_shared = [](const Axis& axis) { return axis.stride[kX] == axis.stride[kOut]; };
  const Axis& fastest = plan.axes[0];
  const int first = int(plan.rank > 2 && fastest.stride[kOut] == size && is_shared(fastest));
  const i64 cell = first == 1 ? fastest.extent * size : size;
  const Axis& cols = plan.axes[first];
  const Axis& rows = plan.axes[first + 1];
  return cols.stride[kOut] == cell && rows.stride[kOut] == cell * cols.extent &&
         rows.stride[kX] == cell && cols.stride[kX] == cell * rows.extent &&
         std::ranges::all_of(axes_of(plan, first + 2), is_shared);
}

void plan_assignment(const Problem& problem, bool is_for_host, Plan& plan) {
  const KernelArgs& args = plan.args;
  sort_axes(plan, 0);
  const Overlap x = classify_overlap(problem, plan, kX, is_for_host);
  const Overlap y = classify_overlap(problem, plan, kY, is_for_host);
  plan.writes_over_a_term = x != Overlap::none || y != Overlap::none;
  plan.must_copy[0] = x == Overlap::partial;
  plan.must_copy[1] =
      y == Overlap::partial || (x == Overlap::mirrored && y == Overlap::mirrored &&
                                !std::ranges::all_of(axes_of(plan), terms_have_equal_strides));
  if (x == Overlap::mirrored || y == Overlap::mirrored) {
    plan.kernel = Kernel::swap;
    plan.is_mirrored = true;
    for (int i = 0; i < plan.rank; ++i) {
      plan.mirror[i] = u8(partner_of(plan, x == Overlap::mirrored ? kX : kY, plan.axes[i]));
    }
    return;
  }

  bool was_reversed = false;
  for (Axis& axis : axes_of(plan)) {
    was_reversed |= axis.stride[kOut] < 0 && axis.stride[kX] != axis.stride[kOut];
    if (axis.stride[kOut] < 0) reverse_axis(plan, axis);
  }
  merge_axes(plan, 0);
  // Reversing an axis that x and the output do not share moves their starts apart.
  if (plan.must_copy[0] && is_for_host && !was_reversed && suits_panels(problem, plan)) {
    plan.kernel = Kernel::panels;
    plan.must_copy[0] = false;
  }
  if (x == Overlap::same && is_plain_move(args)) plan.kernel = Kernel::none;
}

}  // namespace

void make_plan(const Problem& problem, bool is_for_host, Plan& plan) {
  KernelArgs& args = plan.args;
  for (int o = 0; o < kOperands; ++o) {
    const OperandFacts& facts = problem.operands[o];
    args.operands[o] = {u64(facts.misalignment), facts.element, facts.conjugate};
  }
  args.numbers[0] = args.numbers[1] = {};
  args.table = 0;
  args.varies[0] = problem.operands[kAlpha].varies;
  args.varies[1] = problem.operands[kBeta].varies;
  args.scaling = problem.scaling;
  args.rule = problem.rule;
  args.terms = problem.terms;
  args.reduction = problem.reduction;
  plan.kernel = Kernel::boxes;
  plan.must_copy[0] = plan.must_copy[1] = plan.writes_over_a_term = false;
  plan.grid_reduction = plan.is_mirrored = plan.stays_cached = false;
  plan.table_length = problem.table_length;
  plan.table_offset_bits = problem.table_offset_bits;
  plan.join_parts = problem.join_parts;
  plan.triangle = problem.triangle;
  plan.rank = problem.rank;
  // Most outputs are in C order, so this leaves the axes sorted.
  std::reverse_copy(problem.axes, problem.axes + problem.rank, plan.axes);

  choose_types(problem, plan);
  if (problem.reduction != Reduction::none) {
    plan_reduction(problem, plan);
  } else if (problem.scaling != Scaling::multiplies) {
    plan_apart(Kernel::quantize, int(has_pairs(plan)), plan);
  } else if (problem.triangle.exists()) {
    plan_apart(Kernel::triangle, 2, plan);
  } else {
    plan_assignment(problem, is_for_host, plan);
  }
  plan.elements = count_from(plan, 0);
}

}  // namespace bx

#include "plan/classify.hpp"

#include "plan/axes.hpp"

namespace bx {
namespace {

constexpr i64 kLongRunBytes = 2048;

bool reduces(const Plan& plan) { return plan.args.reduction != Reduction::none; }

// The axis along which a term is contiguous, in either direction, or -1.
int contiguous_axis(const Plan& plan, Stride term) {
  if (plan.rank == 0 || plan.axes[0].extent <= 1 || plan.axes[0].*term == plan.args.size) return 0;
  const int fastest = fastest_axis(plan.axes, reduces(plan) ? 2 : plan.rank, term);
  return fastest > 0 && magnitude(plan.axes[fastest].*term) == plan.args.size ? fastest : -1;
}

const char* why_not_contiguous(const Plan& plan, Stride term) {
  const i64 stride = plan.axes[0].*term;
  if (stride == 0) return "a term is broadcast along the fastest axis";
  if (stride == -plan.args.size) return "a term runs backwards along the fastest axis";
  return "a term has gaps along its fastest axis";
}

bool transposes_short_runs(const Plan& plan, Stride term) {
  return !reduces(plan) && plan.rank > 2 && plan.axes[0].extent * plan.args.size < kLongRunBytes &&
         plan.axes[1].*term != 0 && fastest_axis(plan.axes + 1, plan.rank - 1, term) > 0;
}

bool has_narrow_side(const Plan& plan, Stride term) {
  if (reduces(plan)) return min(plan.axes[0].extent, plan.axes[1].extent) <= kNarrowSide;
  const Sides sides = sides_of(plan, term);
  return min(sides.rows.length, sides.cols.length) <= kNarrowSide;
}

Traffic classify(const Plan& plan) {
  if (!reduces(plan) && plan.rank > 0 && plan.axes[0].out != plan.args.size) {
    return {"strided", "the output has gaps along its fastest axis"};
  }
  const int x = plan.args.terms > 0 ? contiguous_axis(plan, &Axis::x) : 0;
  const int y = plan.args.terms > 1 ? contiguous_axis(plan, &Axis::y) : 0;
  if (x < 0 || y < 0) {
    return {"strided", why_not_contiguous(plan, x < 0 ? &Axis::x : &Axis::y)};
  }
  if (x > 0 && y > 0 && x != y) {
    return {"tile", "the output and the two terms each have another fastest axis"};
  }
  if (x > 0 || y > 0) {
    return has_narrow_side(plan, x > 0 ? &Axis::x : &Axis::y)
               ? Traffic{"narrow", "a term is transposed, and one side is only a few elements long"}
               : Traffic{"tile", "a term is transposed"};
  }
  if (transposes_short_runs(plan, &Axis::x) || transposes_short_runs(plan, &Axis::y)) {
    return {"tile", "a term is transposed, and the short fastest axis that all share moves whole"};
  }
  return {"linear", "every operand is contiguous along the same axis"};
}

}  // namespace

Plan with_one_size(const Plan& plan) {
  Plan scaled = plan;
  const KernelArgs& args = plan.args;
  for (int i = 0; i < plan.rank; ++i) {
    scaled.axes[i].x = plan.axes[i].x * args.size / args.x.element.size;
    scaled.axes[i].y = plan.axes[i].y * args.size / args.y.element.size;
  }
  return scaled;
}

Sides sides_of(const Plan& plan, Stride term) {
  return fuse_sides(plan.axes, plan.rank, term, &Axis::out, plan.args.size, kLongRunBytes);
}

Traffic classify_traffic(const Plan& plan) {
  switch (plan.kernel) {
    case Kernel::none:
      return {"none", plan.elements == 0 ? "the output is empty"
                                         : "the output is its own input, unchanged"};
    case Kernel::swap:
      return {"swap", "a term is the square output's own transpose"};
    case Kernel::panels:
      return {"panels", "a dense matrix is transposed onto itself"};
    default:
      return classify(with_one_size(plan));
  }
}

}  // namespace bx

#include "plan/axes.hpp"

#include <algorithm>

namespace bx {

void reverse_axis(Plan& plan, Axis& axis) {
  for (int o = 0; o < kOperands; ++o) {
    plan.args.operands[o].address += (axis.extent - 1) * axis.stride[o];
    axis.stride[o] = -axis.stride[o];
  }
}

void sort_axes(Plan& plan, int first) {
  std::sort(plan.axes + first, plan.axes + plan.rank, [](const Axis& a, const Axis& b) {
    return magnitude(a.stride[kOut]) < magnitude(b.stride[kOut]);
  });
}

void merge_axes(Plan& plan, int first) {
  int rank = first;
  for (int i = first; i < plan.rank; ++i) {
    if (rank > first && plan.axes[rank - 1].continues_in(plan.axes[i])) {
      plan.axes[rank - 1].extent *= plan.axes[i].extent;
    } else if (plan.axes[i].extent > 1) {
      plan.axes[rank++] = plan.axes[i];
    }
  }
  plan.rank = rank;
}

int fastest_axis(const Axis* axes, int rank, int operand) {
  const Axis* fastest = std::min_element(axes, axes + rank, [&](const Axis& a, const Axis& b) {
    return is_faster(a.stride[operand], b.stride[operand]);
  });
  return rank > 0 && fastest->stride[operand] != 0 ? int(fastest - axes) : -1;
}

}  // namespace bx

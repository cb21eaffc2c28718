// The plan of a transpose in place, as the two methods see it.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "host/threads.hpp"
#include "plan/axes.hpp"

namespace bx {

// Dense matrices of cells. A cell is one element, or a fastest axis that the transpose keeps.
struct DenseBatch {
  const Plan& plan;
  const KernelArgs& args;
  bool has_cell_axis;
  int first_batch_axis;
  i64 cell;  // in elements
  i64 cols;  // of the result
  i64 rows;
  i64 count;

  DenseBatch(const Plan& plan, const KernelArgs& args)
      : plan(plan),
        args(args),
        has_cell_axis(plan.axes[0].stride[kX] == args.size),
        first_batch_axis(has_cell_axis ? 3 : 2),
        cell(has_cell_axis ? plan.axes[0].extent : 1),
        cols(plan.axes[first_batch_axis - 2].extent),
        rows(plan.axes[first_batch_axis - 1].extent),
        count(count_from(plan, first_batch_axis)) {}

  i64 cell_bytes() const { return cell * args.size; }
  i64 matrix_bytes() const { return rows * cols * cell_bytes(); }

  char* matrix(i64 index) const {
    u64 address = args.operands[kOut].address;
    for (int i = first_batch_axis; i < plan.rank; index /= plan.axes[i++].extent) {
      address += index % plan.axes[i].extent * plan.axes[i].stride[kOut];
    }
    if (plan.table_length > 0) address += reinterpret_cast<const u64*>(args.table)[kArrays * index];
    return reinterpret_cast<char*>(address);
  }
};

// Called while failure still leaves the data intact. Other threads are done without if need be.
inline void claim_thread_memory() {
  for_each_task(1, 1, [](i64 /*task*/, char* /*memory*/) {});
}

// The ordinary kernel's plan for a part of the work. `axes` begin with the target's fastest.
inline Plan plan_part(const KernelArgs& whole, char* to, const char* from,
                      std::initializer_list<Axis> axes) {
  Plan plan{.kernel = Kernel::boxes, .stays_cached = true};
  plan.args = whole;
  plan.args.operands[kOut].address = reinterpret_cast<u64>(to);
  plan.args.operands[kX].address = reinterpret_cast<u64>(from);
  plan.rank = int(std::ranges::copy(axes, plan.axes).out - plan.axes);
  merge_axes(plan, 0);
  plan.elements = count_from(plan, 0);
  return plan;
}

}  // namespace bx

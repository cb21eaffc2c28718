// The plan of a transpose in place, as the two methods see it.
#pragma once

#include <initializer_list>

#include "host/threads.hpp"
#include "plan/plan.hpp"

namespace bx {

// Dense matrices of cells. A cell is one element, or a fastest axis that the transpose keeps.
struct DenseBatch {
  const KernelArgs& args;
  bool has_cell_axis;
  i64 cell;  // in elements
  i64 count;

  explicit DenseBatch(const KernelArgs& args)
      : args(args),
        has_cell_axis(args.out.col_stride != args.size),
        cell(has_cell_axis ? args.batch_extent[0] : 1),
        count(args.matrices / cell) {}

  i64 cell_bytes() const { return cell * args.size; }
  i64 matrix_bytes() const { return args.rows * args.cols * cell_bytes(); }
  char* matrix(i64 index) const { return reinterpret_cast<char*>(locate(args, index * cell).out); }
};

// Called while failure still leaves the data intact. Other threads are done without if need be.
inline void claim_thread_memory() {
  for_each_task(1, 1, [](i64 /*task*/, char* /*memory*/) {});
}

// The ordinary kernel's plan for a part of the work. `axes` begin with the target's fastest.
inline Plan plan_part(const KernelArgs& whole, char* to, const char* from,
                      std::initializer_list<Axis> axes) {
  Plan plan;
  plan.kernel = Kernel::tile;
  plan.is_mirrored = false;
  plan.rank = 0;
  plan.table_length = 0;
  KernelArgs& args = plan.args = whole;
  args.out.address = reinterpret_cast<u64>(to);
  args.x.address = reinterpret_cast<u64>(from);
  args.matrices = args.rows = args.cols = 1;
  args.alignment = 1;  // rules out streaming: these lines are needed again, or were just read
  for (const Axis& axis : axes) {
    args.cols *= axis.extent;
    if (plan.rank > 0 && continues(plan.axes[plan.rank - 1], axis)) {
      plan.axes[plan.rank - 1].extent *= axis.extent;
    } else if (axis.extent > 1) {
      plan.axes[plan.rank++] = axis;
    }
  }
  return plan;
}

}  // namespace bx

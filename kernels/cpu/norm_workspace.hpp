// The memory through which a norm's tasks hand over their partial results: see norm.hpp.
// First a ticket counter for each matrix, then partials[matrix][task][width].
#pragma once

#include "cpu/tiling.hpp"
#include "plan/sum.hpp"

namespace bx {

struct NormWorkspace {
  template <class Real>
  using Partial = typename Tally<Real>::Partial;

  i64 tasks;         // for each matrix
  i64 width;         // partials of a task
  i64 ticket_bytes;  // at the start; the launcher clears them
  i64 bytes;
  bool single_launch;
  bool splits_fibers;  // a task leaves the sum of its piece of each fiber
  bool is_needed;      // if not, each matrix's one task stores its norm

  NormWorkspace() = default;

  BX_INLINE NormWorkspace(const Plan& plan, const Tiling& tiling)
      : tasks(tiling.tasks_per_matrix),
        single_launch(plan.grid_reduction || tiling.has_small_matrices()) {
    const KernelArgs& args = plan.args;
    const TiledAxis& fibers = tiling.axes[summed_axis(args)];
    splits_fibers = !single_launch && tasks > 1 && fibers.side >= fibers.extent;
    width = splits_fibers ? fibers.extent : 1;
    is_needed = tasks > 1 || !single_launch;
    ticket_bytes = is_needed && single_launch ? tiling.matrices * 8 : 0;
    const i64 each = real_bytes(args.type) == 8 ? sizeof(Partial<double>) : sizeof(Partial<float>);
    bytes = is_needed ? ticket_bytes + tiling.matrices * tasks * width * each : 0;
  }

  BX_INLINE static u32& ticket(u64 workspace, i64 matrix) {
    return *reinterpret_cast<u32*>(workspace + matrix * 8);
  }

  template <class Real>
  BX_INLINE Partial<Real>* partials(u64 workspace, i64 matrix) const {
    return reinterpret_cast<Partial<Real>*>(workspace + ticket_bytes) + matrix * tasks * width;
  }
};

}  // namespace bx

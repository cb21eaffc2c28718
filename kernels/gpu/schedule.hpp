// From a plan to the launches that carry it out on one device. Both launchers follow this.
#pragma once

#include "gpu/shape.hpp"
#include "plan/plan.hpp"

namespace bx::gpu {

struct Schedule {
  int count;           // 0 if shape_launch fails
  Launch launches[2];  // to run in order
  i64 workspace_bytes;
  i64 cleared_bytes;  // at the start of the workspace, to be zeroed first
};

void make_schedule(const Plan& plan, const Limits& limits, const Tuning& tuning,
                   Schedule& schedule);

// A launch's argument, with one call's addresses and scalars. `workspace` is 16-byte aligned.
Params bound_params(const Schedule& schedule, int launch, const KernelArgs& args, u64 workspace);

}  // namespace bx::gpu

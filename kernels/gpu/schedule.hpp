// From a plan to the launches that carry it out on one device. Both launchers follow this.
#pragma once

#include "gpu/shape.hpp"
#include "plan/plan.hpp"

namespace bx::gpu {

struct Schedule {
  int count;
  Launch launches[2];  // to run in order
  i64 workspace_bytes;
  i64 cleared_bytes;  // at the start of the workspace, to be zeroed first
};

// `workspace` is 16-byte aligned, and may be 0 to learn its size. `tuning` replaces the table's.
Schedule make_schedule(const Plan& plan, const Limits& limits, u64 workspace,
                       const Tuning* tuning = nullptr);

}  // namespace bx::gpu

#include "schedule/device_plan.hpp"

#include "host/in_place.hpp"

namespace bx {
namespace {

void schedule_two_passes(DevicePlan& whole) {
  for (int pass = 0; pass < 2; ++pass) {
    Plan plan = whole.plan;
    plan.args = pass_of(plan.args, pass);
    plan.writes_over_a_term = pass == 1;
    for (int i = 0; i < plan.rank; ++i) {
      i64* stride = plan.axes[i].stride;
      (pass == 0 ? stride[kY] : stride[kX]) = pass == 0 ? 0 : stride[kOut];
    }
    make_tiling(plan, whole.target.processor, whole.threads, whole.cpu.tilings[pass]);
  }
}

void schedule_on_cpu(DevicePlan& whole) {
  const Plan& plan = whole.plan;
  CpuSchedule& cpu = whole.cpu;
  whole.launches = cpu.passes = needs_two_passes(plan, whole.target.processor) ? 2 : 1;
  if (cpu.passes == 2) return schedule_two_passes(whole);
  make_tiling(plan, whole.target.processor, whole.threads, cpu.tilings[0]);
  if (plan.args.reduction == Reduction::none) return;
  cpu.norm = NormWorkspace(plan, cpu.tilings[0]);
  whole.workspace_bytes = cpu.norm.bytes;
  whole.launches = cpu.norm.single_launch ? 1 : 2;
}

}  // namespace

void make_device_plan(const Target& target, const Problem& problem, int threads,
                      DevicePlan& whole) {
  Plan& plan = whole.plan;
  whole.target = target;
  whole.threads = threads;
  whole.workspace_bytes = whole.launches = 0;
  make_plan(problem, target.family == Family::host, plan);
  if (plan.kernel == Kernel::none || plan.must_copy[0] || plan.must_copy[1]) return;
  if (plan.kernel == Kernel::panels) {
    whole.launches = 1;
    whole.workspace_bytes = in_place_workspace_bytes(whole);
  } else if (plan.kernel == Kernel::planes) {
    whole.launches = 1;
  } else if (target.family == Family::gpu) {
    gpu::make_schedule(plan, target.limits, target.tuning, whole.gpu);
    whole.launches = whole.gpu.count;
    whole.workspace_bytes = whole.gpu.workspace_bytes;
  } else if (group_elements(plan) <= kMostGroupElements) {
    schedule_on_cpu(whole);
  }
}

}  // namespace bx

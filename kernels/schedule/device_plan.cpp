#include "schedule/device_plan.hpp"

#include "cpu/reduction_tiling.hpp"
#include "cpu/route.hpp"
#include "host/in_place.hpp"
#include "plan/axes.hpp"
#include "plan/box.hpp"

namespace bx {
namespace {

bool needs_two_passes(const Plan& plan, const Processor& processor) {
  const KernelArgs& args = plan.args;
  // The output must hold the first product exactly, and no scalar may turn out to be zero.
  if (args.terms < 2 || output_bytes(plan) < processor.streaming_bytes || args.converts != 0 ||
      args.size < 4 || args.operands[kAlpha].element.size != 0 ||
      args.operands[kBeta].element.size != 0 || plan.is_mirrored ||
      args.reduction != Reduction::none || !processor.allows(Mechanism::two_passes)) {
    return false;
  }
  const int x = fastest_axis(plan.axes, plan.rank, kX);
  const int y = fastest_axis(plan.axes, plan.rank, kY);
  return x > 0 && y > 0 && x != y &&
         shortest_run(plan.axes, plan.rank, kArrays, kBlockBytes / 2 / args.size) * args.size <
             4 * kLineBytes;
}

void schedule_two_passes(DevicePlan& device_plan) {
  for (int pass = 0; pass < 2; ++pass) {
    Plan plan = device_plan.plan;
    plan.args = pass_of(plan.args, pass);
    plan.writes_over_a_term = pass == 1;
    for (int i = 0; i < plan.rank; ++i) {
      i64* stride = plan.axes[i].stride;
      (pass == 0 ? stride[kY] : stride[kX]) = pass == 0 ? 0 : stride[kOut];
    }
    make_tiling(plan, device_plan.target.processor, device_plan.threads,
                device_plan.cpu.tilings[pass]);
  }
}

void schedule_on_cpu(DevicePlan& device_plan) {
  const Plan& plan = device_plan.plan;
  CpuSchedule& cpu = device_plan.cpu;
  device_plan.launches = cpu.passes = needs_two_passes(plan, device_plan.target.processor) ? 2 : 1;
  if (cpu.passes == 2) return schedule_two_passes(device_plan);
  if (plan.args.reduction == Reduction::none)
    return make_tiling(plan, device_plan.target.processor, device_plan.threads, cpu.tilings[0]);
  make_reduction_tiling(plan, device_plan.target.processor, cpu.tilings[0]);
  cpu.norm = NormWorkspace(plan, cpu.tilings[0]);
  device_plan.workspace_bytes = cpu.norm.bytes;
  device_plan.launches = cpu.norm.single_launch ? 1 : 2;
}

}  // namespace

void make_device_plan(const Target& target, const Problem& problem, int threads,
                      DevicePlan& device_plan) {
  Plan& plan = device_plan.plan;
  device_plan.target = target;
  device_plan.threads = threads;
  device_plan.workspace_bytes = device_plan.launches = 0;
  device_plan.splits_scale_blocks = device_plan.uses_line_tiles = false;
  make_plan(problem, target.family == Family::host, plan);
  if (plan.kernel == Kernel::none || plan.must_copy[0] || plan.must_copy[1]) return;
  if (plan.kernel == Kernel::panels) {
    device_plan.launches = 1;
    device_plan.workspace_bytes = in_place_workspace_bytes(device_plan);
  } else if (target.family == Family::gpu) {
    gpu::make_schedule(plan, target.limits, target.tuning, device_plan.gpu);
    device_plan.launches = device_plan.gpu.count;
    device_plan.workspace_bytes = device_plan.gpu.workspace_bytes;
  } else if (plan.kernel == Kernel::quantize) {
    device_plan.launches =
        int(make_quantized_tiling(plan, target.processor, threads, device_plan.quantized));
  } else if (plan.kernel == Kernel::triangle) {
    device_plan.launches = 1;
    make_triangle_tiling(plan, target.processor, threads, device_plan.triangles);
  } else if (make_line_tiling(plan, target.processor, threads, device_plan.lines)) {
    device_plan.launches = 1;
    device_plan.uses_line_tiles = true;
  } else {
    schedule_on_cpu(device_plan);
  }
  device_plan.splits_scale_blocks = plan.args.derives_scales() && device_plan.launches == 0;
}

}  // namespace bx

// From a plan to its launches, for each kernel family.
#include "sycl/launcher.hpp"

#include <algorithm>
#include <bit>

#include "cpu/dispatch.hpp"
#include "cpu/passes.hpp"
#include "gpu/schedule.hpp"
#include "gpu/variants.hpp"
#include "plan/sides.hpp"
#include "sycl/device_code.hpp"
#include "sycl/sequence.hpp"

namespace bx {
namespace {

// Smaller work is not worth waking a second core for.
constexpr i64 kWorkItemBytes = 128LL * 1024;
// Devices limit a grid's size, so work-items loop if there is more to do.
constexpr i64 kMostGroups = 1 << 20;

void clear(Sequence& sequence, u64 address, i64 bytes) {
  constexpr int kGroupSize = 64;
  if (bytes == 0) return;
  const Grid grid{min(ceil_div(bytes, kGroupSize), kMostGroups), kGroupSize, 0};
  sequence.launch(kernel_name("clear_bytes"), grid, ClearArgs{address, u64(bytes)});
}

Grid one_item_a_task(i64 tasks) { return {min(tasks, kMostGroups), 1, 0}; }

// Each kernel has the register tiles of one size of cell. Those of a move may be a short shared
// axis.
std::string assignment_kernel(const Plan& plan, const Tiling& tiling) {
  const KernelArgs& args = plan.args;
  if (args.converts != 0) {
    const Operand& staged = tiling.is_staged[1] && !tiling.is_staged[0] ? args.y : args.x;
    return kernel_name("cpu_convert", computes_in_double(args), staged.element.size);
  }
  const i64 cell = args.type == Type::bits
                       ? fuse_sides(plan.axes, plan.rank, &Axis::x, &Axis::out, args.size, 0).cell
                       : 0;
  const bool has_tiles = cell == 3 || (cell <= 16 && std::has_single_bit(u64(cell)));
  return kernel_name("cpu_combine", args.type, has_tiles ? cell : args.size);
}

void submit_cpu_family(Sequence& sequence, const Plan& plan, const SyclOptions& options,
                       u64 workspace) {
  const KernelArgs& args = plan.args;
  const i64 threads =
      std::clamp<i64>(output_bytes(plan) / kWorkItemBytes, 1, options.compute_units);
  const Tiling tiling = make_tiling(plan, options.memory, int(threads));
  const MemoryPool pool = sequence.memory_pool(options.compute_units);
  const Grid grid = one_item_a_task(tiling.tasks());
  if (args.reduction == Reduction::none) {
    sequence.launch(assignment_kernel(plan, tiling), grid, CombineArgs{args, tiling, pool});
    return;
  }
  const ReduceArgs all{args, tiling, pool, NormWorkspace(plan, tiling), workspace};
  clear(sequence, workspace, all.layout.ticket_bytes);
  sequence.launch(kernel_name("cpu_reduce", args.type, args.size), grid, all);
  if (all.layout.single_launch) return;
  sequence.launch(kernel_name("cpu_fold", args.type), one_item_a_task(tiling.matrices), all);
}

gpu::Schedule gpu_schedule(const Plan& plan, const SyclOptions& options, u64 workspace) {
  const gpu::Limits limits{options.compute_units, options.max_group_size,
                           options.local_memory_bytes, options.max_groups};
  return gpu::make_schedule(plan, limits, workspace);
}

void submit_gpu_family(Sequence& sequence, const Plan& plan, const SyclOptions& options,
                       u64 workspace) {
  const gpu::Schedule schedule = gpu_schedule(plan, options, workspace);
  clear(sequence, workspace, schedule.cleared_bytes);
  for (const gpu::Launch& launch : std::span(schedule.launches, schedule.count)) {
    // Every variant takes local memory, and a size of 0 is not allowed.
    const Grid grid{launch.groups, launch.group_size, launch.local_bytes};
    sequence.launch(kernel_name("gpu_variant", gpu::variant_index(launch.variant)), grid,
                    launch.params);
  }
}

}  // namespace

i64 sycl_workspace_bytes(const Plan& plan, const SyclOptions& options) {
  if (plan.kernel == Kernel::none || plan.args.reduction == Reduction::none) return 0;
  return options.gpu_family ? gpu_schedule(plan, options, 0).workspace_bytes
                            : NormWorkspace(plan, make_tiling(plan, {}, 1)).bytes;
}

void* sycl_submit(void* queue, const Plan& plan, const SyclOptions& options, u64 workspace,
                  void* const* events, int event_count) {
  Sequence sequence(queue, std::span(events, event_count));
  if (plan.kernel != Kernel::none) {
    if (options.gpu_family) {
      submit_gpu_family(sequence, plan, options, workspace);
    } else {
      for_each_pass(plan, options.memory, [&](const Plan& pass) {
        submit_cpu_family(sequence, pass, options, workspace);
      });
    }
  }
  return sequence.finish();
}

void sycl_release(void* event) { dpctl::api().Event_Delete(event); }

void sycl_wait(void* queue, void* event) {
  dpctl::api().wait(event);
  dpctl::api().throw_asynchronous(queue);
}

}  // namespace bx

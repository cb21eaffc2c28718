// From a plan to its launches, for each kernel family.
#include "sycl/launcher.hpp"

#include "gpu/variants.hpp"
#include "sycl/cpu_variants.hpp"
#include "sycl/device_code.hpp"

namespace bx {
namespace {

// Devices limit a grid's size, so work-items loop if there is more to do.
constexpr i64 kMostGroups = 1 << 20;

void clear(Sequence& sequence, u64 address, i64 bytes) {
  constexpr int kGroupSize = 64;
  if (bytes == 0) return;
  const Grid grid{min(ceil_div(bytes, kGroupSize), kMostGroups), kGroupSize, 0};
  sequence.launch(kernel_name("clear_bytes"), grid, ClearArgs{address, u64(bytes)});
}

Grid one_item_a_task(i64 tasks) { return {min(tasks, kMostGroups), 1, 0}; }

void add_cpu_launches(Sequence& sequence, const DevicePlan& plan, const KernelArgs& args,
                      const Tiling& tiling, const MemoryPool& pool, u64 workspace) {
  const Grid grid = one_item_a_task(tiling.tasks());
  const int wide = is_double(args.type);
  // With no use for register tiles, it takes the kernel that a transpose of the same data would.
  const int cell = tiling.tile_cell != 0 ? tiling.tile_cell : args.operands[kX].element.size;
  if (args.reduction == Reduction::none) {
    const Converts dtypes = args.converts != 0 ? Converts::all : least_conversions(args.size, cell);
    const std::string kernel = is_plain_move(args)
                                   ? kernel_name("cpu_move", cell)
                                   : kernel_name("cpu_evaluate", wide, dtypes, cell);
    return sequence.launch(kernel, grid, CombineArgs{args, tiling, pool});
  }
  const ReduceArgs all{args, tiling, pool, plan.cpu.norm, workspace};
  clear(sequence, workspace, all.layout.ticket_bytes);
  sequence.launch(kernel_name("cpu_reduce", wide, args.size), grid, all);
  if (all.layout.single_launch) return;
  sequence.launch(kernel_name("cpu_fold", wide), one_item_a_task(tiling.matrices), all);
}

void add_gpu_launches(Sequence& sequence, const gpu::Schedule& schedule, const KernelArgs& args,
                      u64 workspace) {
  clear(sequence, workspace, schedule.cleared_bytes);
  for (int i = 0; i < schedule.count; ++i) {
    const gpu::Launch& launch = schedule.launches[i];
    sequence.launch(kernel_name("gpu_variant", gpu::variant_index(launch.variant)),
                    {launch.groups, launch.group_size, launch.local_bytes},
                    gpu::bound_params(schedule, i, args, workspace));
  }
}

}  // namespace

std::unique_ptr<Sequence> sycl_prepare(void* queue, const DevicePlan& plan,
                                       const Bindings& bindings) {
  auto sequence = std::make_unique<Sequence>(queue);
  const KernelArgs args = bind(plan.plan, bindings);
  if (plan.target.family == Family::gpu) {
    add_gpu_launches(*sequence, plan.gpu, args, bindings.workspace);
    return sequence;
  }
  const MemoryPool pool = sequence->memory_pool(plan.target.limits.compute_units);
  if (plan.plan.kernel == Kernel::quantize) {
    const bool restores = args.scaling == Scaling::restores;
    sequence->launch(kernel_name("cpu_quantize", restores, args.type_of(args.values_operand())),
                     one_item_a_task(plan.quantized.tasks),
                     QuantizeArgs{args, plan.quantized, pool});
  } else if (plan.plan.kernel == Kernel::triangle) {
    sequence->launch(kernel_name("cpu_triangle", args.size), one_item_a_task(plan.triangles.tasks),
                     TriangleArgs{args, plan.triangles, pool});
  } else if (plan.uses_line_tiles) {
    const LineTiling& tiling = plan.lines;
    sequence->launch(kernel_name("cpu_lines", kLineLoops[tiling.loop].is_double(), tiling.loop),
                     one_item_a_task(tiling.tasks), LineArgs{args, tiling, pool});
  } else {
    for (int pass = 0; pass < plan.cpu.passes; ++pass) {
      add_cpu_launches(*sequence, plan, plan.cpu.args_of(args, pass), plan.cpu.tilings[pass], pool,
                       bindings.workspace);
    }
  }
  return sequence;
}

void* sycl_submit(const Sequence& sequence, void* const* events, int event_count, void** first) {
  return sequence.submit(std::span(events, event_count), first);
}

void sycl_release(void* event) { dpctl::api().Event_Delete(event); }

void sycl_wait(void* queue, void* event) {
  using Member = void(dpctl::Ref);
  reinterpret_cast<Member*>(dpctl::symbols().wait)(event);
  reinterpret_cast<Member*>(dpctl::symbols().throw_asynchronous)(queue);
}

}  // namespace bx

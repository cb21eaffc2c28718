#include "host/launcher.hpp"

#include <cstring>

#include "host/in_place.hpp"
#include "host/kernels.hpp"
#include "host/threads.hpp"

namespace bx {
namespace {

// With a task's `memory`, on that task's thread alone.
void run_tiling(auto task_body, const KernelArgs& args, const auto& tiling, i64 tasks, int threads,
                char* memory) {
  const auto run = [&](i64 task, char* own) { task_body(args, tiling, task, own); };
  if (memory == nullptr) return for_each_task(tasks, threads, run);
  for (i64 task = 0; task < tasks; ++task) run(task, memory);
}

void combine(Isa isa, const KernelArgs& args, const Tiling& tiling, int threads, char* memory) {
  run_tiling(kernels_for(isa).combine, args, tiling, tiling.tasks(), threads, memory);
}

void combine(Isa isa, const KernelArgs& args, const LineTiling& tiling, int threads, char* memory) {
  run_tiling(kernels_for(isa).line_tiles, args, tiling, tiling.tasks, threads, memory);
}

void reduce(const DevicePlan& plan, const KernelArgs& args, u64 workspace) {
  const HostKernels& kernels = kernels_for(plan.target.isa);
  const Tiling& tiling = plan.cpu.tilings[0];
  const NormWorkspace& layout = plan.cpu.norm;
  if (layout.ticket_bytes > 0) {
    std::memset(reinterpret_cast<void*>(workspace), 0, layout.ticket_bytes);
  }
  for_each_task(tiling.tasks(), plan.threads, [&](i64 task, char* memory) {
    kernels.reduce(args, tiling, layout, workspace, task, memory);
  });
  if (layout.single_launch) return;
  for_each_task(tiling.matrices, 1, [&](i64 matrix, char* /*memory*/) {
    kernels.fold(args, tiling, layout, workspace, matrix);
  });
}

// A small plain copy takes less time to do than to tile. Returns whether this was one.
bool copy_if_plain(Isa isa, const Plan& plan) {
  const KernelArgs& args = plan.args;
  const PieceRuns runs = runs_of(args.size, args.size, plan.rank, [&](int i) {
    return AxisOf<2>{plan.axes[i].extent, {plan.axes[i].stride[kOut], plan.axes[i].stride[kX]}};
  });
  if (!is_plain_move(args) || runs.length == 0 || runs.count > runs.length * args.size)
    return false;
  kernels_for(isa).copy_runs(args.operands[kOut].address, args.operands[kX].address, runs,
                             runs.length * args.size, false);
  return true;
}

}  // namespace

const HostKernels& kernels_for([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::avx512) return avx512::kKernels;
  if (isa == Isa::avx2) return avx2::kKernels;
#endif
  return baseline::kKernels;
}

Isa best_isa() {
#ifdef __x86_64__
  // Every processor with AVX2 has F16C too.
  if (!__builtin_cpu_supports("avx2")) return Isa::baseline;
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return has_avx512 ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

bool processor_prefers_cached_stores() {
#ifdef __x86_64__
  return __builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake");
#else
  return false;
#endif
}

Registers registers_of(Isa isa) { return kernels_for(isa).registers; }

void run_on_host(const DevicePlan& plan, const Bindings& bindings) {
  const KernelArgs args = bind(plan.plan, bindings);
  if (plan.plan.kernel == Kernel::panels) return transpose_in_place(plan, args, bindings.workspace);
  if (args.reduction != Reduction::none) return reduce(plan, args, bindings.workspace);
  if (plan.plan.kernel == Kernel::quantize) {
    return run_tiling(kernels_for(plan.target.isa).quantize, args, plan.quantized,
                      plan.quantized.tasks, plan.threads, nullptr);
  }
  if (plan.plan.kernel == Kernel::triangle) {
    return run_tiling(kernels_for(plan.target.isa).triangles, args, plan.triangles,
                      plan.triangles.tasks, plan.threads, nullptr);
  }
  run_assignment(plan, args, nullptr);
}

void run_assignment(const DevicePlan& plan, const KernelArgs& args, char* memory) {
  const Isa isa = plan.target.isa;
  if (plan.uses_line_tiles) return combine(isa, args, plan.lines, plan.threads, memory);
  for (int pass = 0; pass < plan.cpu.passes; ++pass)
    combine(isa, plan.cpu.args_of(args, pass), plan.cpu.tilings[pass], plan.threads, memory);
}

void run_once(const Target& target, const Plan& plan, int threads, char* memory) {
  if (LineTiling lines; make_line_tiling(plan, target.processor, threads, lines))
    return combine(target.isa, plan.args, lines, threads, memory);
  Tiling tiling;
  make_tiling(plan, target.processor, threads, tiling);
  combine(target.isa, plan.args, tiling, threads, memory);
}

void run_small_problems(const Target& target, const SmallProblems& problems) {
  // Threads that took one problem each would share the counter's line, and those of the output.
  const int threads = threads_for(problems.bytes, target.thread_bytes);
  const i64 count = problems.count, tasks = min(count, 16LL * threads);
  for_each_task(tasks, threads, [&](i64 task, char* memory) {
    Problem problem;
    Bindings bindings;
    Plan plan;
    for (i64 index = count * task / tasks; index < count * (task + 1) / tasks; ++index) {
      problems.describe(problems.context, index, problem, bindings);
      make_plan(problem, true, plan);
      plan.args = bind(plan, bindings);
      if (!copy_if_plain(target.isa, plan)) run_once(target, plan, 1, memory);
    }
  });
}

}  // namespace bx

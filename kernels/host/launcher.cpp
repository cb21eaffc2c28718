#include "host/launcher.hpp"

#include <cstring>

#include "host/in_place.hpp"
#include "host/kernels.hpp"
#include "host/threads.hpp"

namespace bx {
namespace {

const HostKernels& kernels_for([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::avx512) return avx512::kKernels;
  if (isa == Isa::avx2) return avx2::kKernels;
#endif
  return baseline::kKernels;
}

void combine(Isa isa, const KernelArgs& args, const Tiling& tiling, int threads) {
  const auto task_body = kernels_for(isa).combine;
  for_each_task(tiling.tasks(), threads,
                [&](i64 task, char* memory) { task_body(args, tiling, task, memory); });
}

void run_line_tiles(Isa isa, const KernelArgs& args, const LineTiling& tiling, int threads) {
  const auto task_body = kernels_for(isa).line_tiles;
  for_each_task(tiling.tasks, threads,
                [&](i64 task, char* memory) { task_body(args, tiling, task, memory); });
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

void join_planes(const DevicePlan& plan, const KernelArgs& args) {
  const i64 records = plan.plan.axes[0].extent;
  const i64 groups = records / kLeastRecords;
  const i64 tasks = min<i64>(groups, plan.threads > 1 ? 4 * plan.threads : 1);
  const auto start = [&](i64 task) {
    return task < tasks ? groups * task / tasks * kLeastRecords : records;
  };
  const bool streams = plan.streams_planes;
  for_each_task(tasks, plan.threads, [&](i64 task, char* /*memory*/) {
    kernels_for(plan.target.isa)
        .join_planes(args, int(plan.plan.table_length), {start(task), start(task + 1)}, streams);
  });
}

// Most pieces of a concatenation are one run of bytes, or a few, and take less time to copy than to
// tile. Returns whether this was such a one.
bool copy_runs(const Plan& plan) {
  const KernelArgs& args = plan.args;
  const Axis run = plan.rank > 0 ? plan.axes[0] : Axis{1, {args.size, args.size}};
  const Axis rows = plan.rank > 1 ? plan.axes[1] : Axis{1, {}};
  if (!is_plain_move(args) || plan.rank > 2 || run.stride[kOut] != args.size ||
      run.stride[kX] != args.size || rows.extent > run.extent * args.size) {
    return false;
  }
  for (i64 row = 0; row < rows.extent; ++row) {
    const auto at = [&](int o) {
      return reinterpret_cast<char*>(args.operands[o].address + row * rows.stride[o]);
    };
    std::memcpy(at(kOut), at(kX), run.extent * args.size);
  }
  return true;
}

}  // namespace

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
  if (plan.plan.kernel == Kernel::planes) return join_planes(plan, args);
  if (args.reduction != Reduction::none) return reduce(plan, args, bindings.workspace);
  if (plan.uses_line_tiles) return run_line_tiles(plan.target.isa, args, plan.lines, plan.threads);
  for (int pass = 0; pass < plan.cpu.passes; ++pass) {
    combine(plan.target.isa, plan.cpu.args_of(args, pass), plan.cpu.tilings[pass], plan.threads);
  }
}

void run_once(const Target& target, const Plan& plan, int threads, char* memory) {
  if (LineTiling lines; make_line_tiling(plan, target.processor, threads, lines)) {
    if (memory == nullptr) return run_line_tiles(target.isa, plan.args, lines, threads);
    for (i64 task = 0; task < lines.tasks; ++task)
      kernels_for(target.isa).line_tiles(plan.args, lines, task, memory);
    return;
  }
  Tiling tiling;
  make_tiling(plan, target.processor, threads, tiling);
  if (memory == nullptr) return combine(target.isa, plan.args, tiling, threads);
  for (i64 task = 0; task < tiling.tasks(); ++task) {
    kernels_for(target.isa).combine(plan.args, tiling, task, memory);
  }
}

void run_small_problems(const Target& target, const SmallProblems& problems) {
  // Threads that took one round each would share the counter's line, and those of the output.
  const int threads = threads_for(problems.bytes, target.thread_bytes);
  const i64 rounds = problems.rounds;
  const i64 tasks = min(problems.most_tasks, 16LL * threads);
  for_each_task(tasks, threads, [&](i64 task, char* memory) {
    Problem problem;
    Bindings bindings;
    Plan plan;
    for (i64 round = rounds * task / tasks; round < rounds * (task + 1) / tasks; ++round) {
      for (i64 index = 0; index < problems.round_length; ++index) {
        problems.describe(problems.context, round, index, int(task), problem, bindings);
        make_plan(problem, true, plan);
        plan.args = bind(plan, bindings);
        if (!copy_runs(plan)) run_once(target, plan, 1, memory);
      }
    }
  });
}

}  // namespace bx

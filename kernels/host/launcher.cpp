#include "host/launcher.hpp"

#include <cstring>

#include "cpu/passes.hpp"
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

bool goes_untiled(const Plan& plan, const HostOptions& options) {
  return plan.elements <= options.untiled_elements && plan.table_length == 0 &&
         plan.args.converts == 0 && plan.args.reduction == Reduction::none;
}

void reduce(const Plan& plan, const HostKernels& kernels, const Tiling& tiling, int threads,
            u64 workspace) {
  const NormWorkspace layout(plan, tiling);
  if (layout.ticket_bytes > 0) {
    std::memset(reinterpret_cast<void*>(workspace), 0, layout.ticket_bytes);
  }
  for_each_task(tiling.tasks(), threads, [&](i64 task, char* memory) {
    kernels.reduce(plan.args, tiling, layout, workspace, task, memory);
  });
  if (layout.single_launch) return;
  for_each_task(tiling.matrices, 1, [&](i64 matrix, char* /*memory*/) {
    kernels.fold(plan.args, tiling, layout, workspace, matrix);
  });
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

i64 host_workspace_bytes(const Plan& plan) {
  if (plan.kernel == Kernel::panels) return in_place_workspace_bytes(plan);
  if (plan.kernel == Kernel::none || plan.args.reduction == Reduction::none) return 0;
  return NormWorkspace(plan, make_tiling(plan, {}, 1)).bytes;
}

void run_on_host(const Plan& plan, const HostOptions& options, u64 workspace) {
  if (plan.kernel == Kernel::none) return;
  if (plan.kernel == Kernel::panels) return transpose_in_place(plan, options, workspace);

  const HostKernels& kernels = kernels_for(options.isa);
  if (goes_untiled(plan, options)) {
    return for_each_task(
        1, 1, [&](i64 /*task*/, char* memory) { kernels.combine_untiled(plan, memory); });
  }
  const int threads = threads_for(output_bytes(plan), options.thread_bytes);
  if (plan.args.reduction != Reduction::none) {
    return reduce(plan, kernels, make_tiling(plan, {}, 1), threads, workspace);
  }
  for_each_pass(plan, options.memory, [&](const Plan& pass) {
    const Tiling tiling = make_tiling(pass, options.memory, threads);
    for_each_task(tiling.tasks(), threads, [&](i64 task, char* memory) {
      kernels.combine(pass.args, tiling, task, memory);
    });
  });
}

void run_on_this_thread(const Plan& plan, const HostOptions& options, char* memory) {
  if (plan.kernel == Kernel::none) return;
  const HostKernels& kernels = kernels_for(options.isa);
  if (goes_untiled(plan, options)) return kernels.combine_untiled(plan, memory);
  const Tiling tiling = make_tiling(plan, options.memory, 1);
  for (i64 task = 0; task < tiling.tasks(); ++task) {
    kernels.combine(plan.args, tiling, task, memory);
  }
}

}  // namespace bx

// The cpu family on a SYCL device: one work-item runs one task, in a work-group of its own.
#include <sycl/sycl.hpp>

#define BX_TARGET sycl_cpu

#include "cpu/combine.hpp"
#include "cpu/dispatch.hpp"
#include "cpu/norm.hpp"
#include "sycl/families.hpp"

namespace bx {

using namespace sycl_cpu;  // NOLINT(google-build-using-namespace)

namespace {

// Smaller work is not worth waking a second core for.
constexpr i64 kWorkItemBytes = 128LL * 1024;
// Devices limit a grid's size, so work-items loop if there are more tasks.
constexpr i64 kMostWorkItems = 1 << 20;

template <class Body>
void run_task(const Body& body, i64 task) {
  body(task);
}

template <class Body>
constexpr auto kRunTask = &run_task<Body>;

template <class Body>
sycl::event for_each_task(sycl::queue& queue, i64 tasks, const Events& after, Body body) {
  const i64 items = min(tasks, kMostWorkItems);
  return queue.parallel_for(sycl::nd_range<1>(items, 1), after, [=](sycl::nd_item<1> item) {
    // Intel's CPU runtime vectorises whatever a kernel calls across work-items. For code that is
    // vectorised already, that takes it ten seconds and more, and SYCL has no attribute to forbid
    // it. But it does not follow a pointer.
    const volatile auto opaque = kRunTask<Body>;
    for (i64 task = i64(item.get_global_id(0)); task < tasks; task += items) opaque(body, task);
  });
}

template <Type T, int Size>
sycl::event combine(sycl::queue& queue, const KernelArgs& args, const Tiling& tiling,
                    const Events& after) {
  return for_each_task(queue, tiling.tasks(), after, [args, tiling](i64 task) {
    alignas(kLineBytes) char memory[kThreadMemoryBytes];
    Combiner<T, Size>(args, tiling, memory).run(task);
  });
}

template <Type T, int Size>
sycl::event reduce(sycl::queue& queue, const Plan& plan, const Tiling& tiling, u64 workspace,
                   Events after) {
  const KernelArgs& args = plan.args;
  const NormWorkspace layout(plan, tiling);
  if (layout.ticket_bytes > 0) {
    after = {queue.memset(reinterpret_cast<void*>(workspace), 0, layout.ticket_bytes, after)};
  }
  sycl::event partials = for_each_task(queue, tiling.tasks(), after, [=](i64 task) {
    alignas(kLineBytes) char memory[kThreadMemoryBytes];
    Reducer<T, Size>(args, tiling, layout, memory).run(task, workspace);
  });
  if (layout.single_launch) return partials;
  return for_each_task(queue, args.matrices, {partials}, [=](i64 matrix) {
    fold_partials(args, layout, layout.partials<RealOf<T>>(workspace, matrix), matrix);
  });
}

}  // namespace

i64 cpu_family_workspace(const Plan& plan) {
  return NormWorkspace(plan, make_tiling(plan, 0, 1)).bytes;
}

sycl::event submit_cpu_family(sycl::queue& queue, const Plan& plan, const SyclOptions& options,
                              u64 workspace, const Events& after) {
  const KernelArgs& args = plan.args;
  const i64 threads = min<i64>(options.compute_units, output_bytes(args) / kWorkItemBytes);
  const Tiling tiling = make_tiling(plan, options.streaming_bytes, int(threads));
  return with_element(args, [&]<Type T, int Size> {
    if constexpr (T != Type::bits) {
      if (args.reduction != Reduction::none) {
        return reduce<T, Size>(queue, plan, tiling, workspace, after);
      }
    }
    return combine<T, Size>(queue, args, tiling, after);
  });
}

}  // namespace bx

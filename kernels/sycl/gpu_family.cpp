// Submits the GPU family's kernels to a SYCL queue.
#include <array>
#include <utility>

#include "gpu/kernels.hpp"
#include "gpu/schedule.hpp"
#include "gpu/variants.hpp"
#include "sycl/families.hpp"
#include "sycl/gpu_item.hpp"

namespace bx {
namespace gpu {

// Holds the argument block as one kernel parameter.
template <Body B, Type T, int Size, bool Wide>
struct SyclKernel {  // NOLINT(bugprone-reserved-identifier): the name that DPC++ derives from it
  Params params;
  SyclItem::LocalMemory local;

  void operator()(sycl::nd_item<1> item) const {
    run<Variant{B, T, Size, Wide}>(SyclItem(item, local), params);
  }
};

namespace {

template <std::size_t Index>
void enqueue(sycl::handler& handler, const Launch& launch) {
  constexpr Variant kVariant = kVariants[Index];
  const std::size_t group_size = launch.group_size;
  const SyclItem::LocalMemory local(max(launch.local_bytes / kWideBytes, 1), handler);
  handler.parallel_for(
      sycl::nd_range<1>(launch.groups * group_size, group_size),
      SyclKernel<kVariant.body, kVariant.type, kVariant.size, kVariant.wide>{launch.params, local});
}

constexpr auto kEnqueue = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array{&enqueue<Index>...};
}(std::make_index_sequence<kVariants.size()>());

Limits limits_of(const SyclOptions& options) {
  return {options.compute_units, options.max_group_size, options.local_memory_bytes,
          options.max_groups};
}

}  // namespace
}  // namespace gpu

i64 gpu_family_workspace(const Plan& plan, const SyclOptions& options) {
  if (plan.args.reduction == Reduction::none) return 0;
  return gpu::make_schedule(plan, gpu::limits_of(options), 0).workspace_bytes;
}

sycl::event submit_gpu_family(sycl::queue& queue, const Plan& plan, const SyclOptions& options,
                              u64 workspace, const Events& after) {
  const gpu::Schedule schedule = gpu::make_schedule(plan, gpu::limits_of(options), workspace);
  if (schedule.count == 0) return queue.ext_oneapi_submit_barrier(after);
  Events last = after;
  if (schedule.cleared_bytes > 0) {
    last = {queue.memset(reinterpret_cast<void*>(workspace), 0, schedule.cleared_bytes, last)};
  }
  for (int i = 0; i < schedule.count; ++i) {
    const gpu::Launch& launch = schedule.launches[i];
    last = {queue.submit([&](sycl::handler& handler) {
      handler.depends_on(last);
      gpu::kEnqueue[gpu::variant_index(launch.variant)](handler, launch);
    })};
  }
  return last.front();
}

}  // namespace bx

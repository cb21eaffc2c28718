#include "sycl/launcher.hpp"

#include "sycl/families.hpp"

namespace bx {

i64 sycl_workspace_bytes(const Plan& plan, const SyclOptions& options) {
  if (plan.kernel == Kernel::none || plan.args.reduction == Reduction::none) return 0;
  return options.gpu_family ? gpu_family_workspace(plan, options) : cpu_family_workspace(plan);
}

void* sycl_submit(void* queue, const Plan& plan, const SyclOptions& options, u64 workspace,
                  void* const* events, int event_count) {
  Events after;
  after.reserve(event_count);
  for (int i = 0; i < event_count; ++i) after.push_back(*static_cast<sycl::event*>(events[i]));
  const auto submit = options.gpu_family ? submit_gpu_family : submit_cpu_family;
  return new sycl::event(
      submit(*static_cast<sycl::queue*>(queue), plan, options, workspace, after));
}

void sycl_release(void* event) { delete static_cast<sycl::event*>(event); }

void sycl_wait(void* queue, void* event) {
  static_cast<sycl::event*>(event)->wait();
  static_cast<sycl::queue*>(queue)->throw_asynchronous();
}

bool sycl_reads_system_memory(void* queue) {
  return static_cast<sycl::queue*>(queue)->get_device().has(sycl::aspect::usm_system_allocations);
}

}  // namespace bx

// The two kernel families, as the SYCL launcher sees them.
#pragma once

#include <sycl/sycl.hpp>
#include <vector>

#include "plan/plan.hpp"
#include "sycl/launcher.hpp"

namespace bx {

using Events = std::vector<sycl::event>;

// A reduction's device memory, of any content: the family clears what it needs cleared.
i64 cpu_family_workspace(const Plan& plan);
i64 gpu_family_workspace(const Plan& plan, const SyclOptions& options);

// These return the event of the plan's last launch.
sycl::event submit_cpu_family(sycl::queue& queue, const Plan& plan, const SyclOptions& options,
                              u64 workspace, const Events& after);
sycl::event submit_gpu_family(sycl::queue& queue, const Plan& plan, const SyclOptions& options,
                              u64 workspace, const Events& after);

}  // namespace bx

// Kernel::panels: dense, non-square transposes in place. A small one may take its own size as
// workspace, and any other takes less than an eighth.
#pragma once

#include "host/launcher.hpp"

namespace bx {

i64 in_place_workspace_bytes(const DevicePlan& plan);

void transpose_in_place(const DevicePlan& plan, const KernelArgs& args, u64 workspace);

}  // namespace bx

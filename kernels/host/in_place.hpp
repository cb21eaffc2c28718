// Kernel::panels: dense, non-square transposes in place. Small ones go through a buffer that is
// kept from call to call. Others take less than an eighth of their size as workspace.
#pragma once

#include "host/launcher.hpp"

namespace bx {

i64 in_place_workspace_bytes(const Plan& plan);

void transpose_in_place(const Plan& plan, const HostOptions& options, u64 workspace);

}  // namespace bx

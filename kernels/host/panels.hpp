// A dense, non-square transpose in place, with less than an eighth of the matrix as workspace.
#pragma once

#include "host/launcher.hpp"

namespace bx {

i64 panels_workspace_bytes(const KernelArgs& args);

void transpose_by_panels(const KernelArgs& args, const HostOptions& options, u64 workspace);

}  // namespace bx

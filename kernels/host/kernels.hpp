// The cpu family, as compiled for one instruction set.
#pragma once

#include "cpu/line_tiling.hpp"
#include "cpu/norm_workspace.hpp"
#include "cpu/tiling.hpp"

namespace bx {

// `memory` is the calling thread's own kThreadMemoryBytes, aligned to a line.
struct HostKernels {
  Registers registers;
  void (*combine)(const KernelArgs& args, const Tiling& tiling, i64 task, char* memory);
  void (*line_tiles)(const KernelArgs& args, const LineTiling& tiling, i64 task, char* memory);
  void (*reduce)(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout,
                 u64 workspace, i64 task, char* memory);
  void (*fold)(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout,
               u64 workspace, i64 matrix);
  void (*join_planes)(const KernelArgs& args, int planes, Range records, bool streams);
};

namespace baseline {
extern const HostKernels kKernels;
}
namespace avx2 {
extern const HostKernels kKernels;
}
namespace avx512 {
extern const HostKernels kKernels;
}

}  // namespace bx

// The cpu family, as compiled for one instruction set.
#pragma once

#include "schedule/join_plan.hpp"

namespace bx {

// `memory` is the calling thread's own kThreadMemoryBytes, aligned to a line.
struct HostKernels {
  Registers registers;
  void (*combine)(const KernelArgs& args, const Tiling& tiling, i64 task, char* memory);
  void (*line_tiles)(const KernelArgs& args, const LineTiling& tiling, i64 task, char* memory);
  void (*quantize)(const KernelArgs& args, const QuantizedTiling& tiling, i64 task, char* memory);
  void (*triangles)(const KernelArgs& args, const TriangleTiling& tiling, i64 task, char* memory);
  void (*reduce)(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout,
                 u64 workspace, i64 task, char* memory);
  void (*fold)(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout,
               u64 workspace, i64 matrix);
  void (*join_planes)(const Join& join, Range records, bool streams);
  void (*copy_runs)(u64 to, u64 from, const PieceRuns& runs, i64 bytes, bool streams);
  void (*convert_runs)(const Operand& to, const Operand& from, const PieceRuns& runs, char* memory);
  void (*fence_streams)();
};

const HostKernels& kernels_for(Isa isa);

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

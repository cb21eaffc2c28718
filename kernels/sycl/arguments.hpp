// The SYCL kernels' arguments, but for gpu::Params. Each kernel takes one of these, by value.
#pragma once

#include "cpu/line_tiling.hpp"
#include "cpu/norm_workspace.hpp"
#include "cpu/quantized_tiling.hpp"
#include "cpu/tiling.hpp"
#include "cpu/triangle_tiling.hpp"

namespace bx {

// What a work-item of the cpu family borrows while it runs. Private memory would be on a stack,
// which on a CPU device may be the calling thread's, and far too small.
struct ThreadMemory {
  u32 is_taken;
  alignas(kLineBytes) char bytes[kThreadMemoryBytes];
};

// One for each device, shared by all launches on it.
struct MemoryPool {
  u64 address;  // of ThreadMemory[count]
  u64 count;
};

struct CombineArgs {
  KernelArgs args;
  Tiling tiling;
  MemoryPool pool;
};

struct LineArgs {
  KernelArgs args;
  LineTiling tiling;
  MemoryPool pool;
};

struct QuantizeArgs {
  KernelArgs args;
  QuantizedTiling tiling;
  MemoryPool pool;
};

struct TriangleArgs {
  KernelArgs args;
  TriangleTiling tiling;
  MemoryPool pool;
};

struct ReduceArgs {
  KernelArgs args;
  Tiling tiling;
  MemoryPool pool;
  NormWorkspace layout;
  u64 workspace;
};

static_assert(sizeof(ReduceArgs) <= 3840, "Intel's CPU device takes no more bytes of arguments");

struct ClearArgs {
  u64 address;
  u64 bytes;
};

}  // namespace bx

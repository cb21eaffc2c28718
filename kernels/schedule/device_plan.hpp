// Every decision about a problem on one target, and no address. A call looks its plan up, binds its
// addresses and scalars to it, and launches.
#pragma once

#include <memory>

#include "cpu/line_tiling.hpp"
#include "cpu/norm_workspace.hpp"
#include "cpu/quantized_tiling.hpp"
#include "cpu/triangle_tiling.hpp"
#include "gpu/schedule.hpp"
#include "schedule/target.hpp"

namespace bx {

// When the output and both terms each have another fastest axis, a block that fits the cache has
// runs of only two or three lines in all of them. Two passes with long runs are then faster:
//
//     out = alpha * x,    out = out + beta * y
//
// These are the arguments of pass 0 or 1.
inline KernelArgs pass_of(KernelArgs args, int pass) {
  if (pass == 0) {
    args.terms = 1;
  } else {
    args.operands[kX] = args.operands[kOut];
    args.numbers[0] = one_in(args.type);
  }
  return args;
}

struct CpuSchedule {
  int passes;  // see pass_of
  NormWorkspace norm;
  Tiling tilings[2];

  KernelArgs args_of(const KernelArgs& whole, int pass) const {
    return passes == 1 ? whole : pass_of(whole, pass);
  }
};

struct DevicePlan {
  Target target;
  int threads;
  int launches;
  bool splits_scale_blocks;  // no block can hold one, so its scale must be found by other launches
  i64 workspace_bytes;
  bool uses_line_tiles;
  Plan plan;
  // One is made for any kernel but `none` and `panels`, unless a term must be copied.
  union {
    CpuSchedule cpu;
    LineTiling lines;
    QuantizedTiling quantized;
    TriangleTiling triangles;
    gpu::Schedule gpu;
  };
};

void make_device_plan(const Target& target, const Problem& problem, int threads, DevicePlan& plan);

using SharedPlan = std::shared_ptr<const DevicePlan>;

// From the calling thread's own cache, so it takes no lock.
SharedPlan plan_for(const Target& target, const Problem& problem);

}  // namespace bx

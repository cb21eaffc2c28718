// Fits a block to a pass and a device, and describes it to the kernel.
#pragma once

#include "gpu/pass.hpp"
#include "gpu/tuning.hpp"

namespace bx::gpu {

struct Limits {
  int compute_units;
  int max_group_size;
  i64 local_memory_bytes;
  i64 max_groups;  // caps the grid, if positive
};

struct Launch {
  Variant variant;
  u32 choices;  // of a conversion, as visit_choices lists them; otherwise 0
  int groups;
  int group_size;
  int local_bytes;
  Params params;
};

// Fills in all but the grid, with a job for each block or pair of blocks.
// Returns false if a block can't hold the elements that share a derived scale.
bool shape_launch(const Pass& pass, const Limits& limits, const Tuning& tuning, Launch& launch);

// The same, for Kernel::triangle.
void shape_triangle_launch(const Plan& plan, const Limits& limits, const Tuning& tuning,
                           Launch& launch);

}  // namespace bx::gpu

#pragma once

#include "gpu/params.hpp"

struct Simulation {
  int groups;
  int group_size;
  int local_bytes;
  bool backwards;  // the order in which groups run
  int most_groups;
};

struct Report {
  long long wide_bytes;  // of global memory, moved 16 at a time
  long long other_bytes;
  const char* fault;
};

// `kernel` indexes bx::gpu::kVariants.
Report simulate(int kernel, const Simulation& how, const bx::gpu::Params& params);

// Fits a tile to a problem and a device, and lays the work-items over it.
//
//   operands           tile                                      accesses
//   none transposed    as much of a row as fits, then more rows  wide if aligned
//   some transposed    near square, from the table               wide if aligned
//     with a short side  all of that side, and long in the other   single elements
//     small matrices     whole matrices, as many as fit            single elements
//   strided            as above, by each operand's fastest axis  single elements
#pragma once

#include "gpu/params.hpp"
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
  int groups;
  int group_size;
  int local_bytes;
  Params params;
};

// Fills in all but the grid and the division into jobs.
Launch shape_launch(Body body, const KernelArgs& args, const Limits& limits, const Tuning& tuning);

// The size of a real number in the compute type.
constexpr int real_bytes(Type type) { return type == Type::f64 || type == Type::c128 ? 8 : 4; }

}  // namespace bx::gpu

// When the output and both terms each have another fastest axis, a block that fits the cache has
// runs of only two or three lines in all of them. Two passes with long runs are then faster:
//
//     out = alpha * x,    out = out + beta * y
#pragma once

#include "cpu/tiling.hpp"

namespace bx {

bool needs_two_passes(const Plan& plan, const MemorySystem& memory);

// Calls run(plan) for each pass, in order.
void for_each_pass(const Plan& plan, const MemorySystem& memory, auto run) {
  if (!needs_two_passes(plan, memory)) return run(plan);
  Plan pass = plan;
  pass.args.terms = 1;
  for (int i = 0; i < plan.rank; ++i) pass.axes[i].y = 0;
  run(pass);

  pass = plan;
  pass.args.x = plan.args.out;
  pass.args.alpha.real =
      plan.args.alpha.type == Type::c128 ? bit_cast<u64>(1.0) : bit_cast<u32>(1.0F);
  pass.args.alpha.imag = 0;
  for (int i = 0; i < plan.rank; ++i) pass.axes[i].x = plan.axes[i].out;
  run(pass);
}

}  // namespace bx

// How the cpu family divides a norm.
#pragma once

#include "cpu/tiling.hpp"

namespace bx {

// Its blocks and tasks depend on the plan alone, so its sums are always taken in one order.
void make_reduction_tiling(const Plan& plan, const Processor& processor, Tiling& tiling);

}  // namespace bx

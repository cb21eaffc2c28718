// Settles what is computed, before any thought of layout: in what type, and whether elements are
// converted on the way.
#pragma once

#include "plan/block_scale.hpp"
#include "plan/plan.hpp"

namespace bx {

// Sets the arguments' `type`, `size` and `converts`, once the plan has its operands and axes.
void choose_types(const Problem& problem, Plan& plan);

// For Kernel::quantize. Intel's CPU runtime miscompiles these look-ups, if a kernel makes them.
ScaleLimits scale_limits(const KernelArgs& args);

}  // namespace bx

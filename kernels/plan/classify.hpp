// Names the kind of memory traffic that a plan makes, for `explain`. No kernel depends on it.
#pragma once

#include "plan/plan.hpp"
#include "plan/sides.hpp"

namespace bx {

struct Traffic {
  const char* kind;
  const char* reason;
};

Traffic classify_traffic(const Plan& plan);

// The same pattern of strides, as if the terms' elements had the output's size.
Plan with_one_size(const Plan& plan);

// How a term and the output meet as matrices, with sides long enough for memory's full speed.
// They must have one size.
Sides sides_of(const Plan& plan, Stride term);

}  // namespace bx

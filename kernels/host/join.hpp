// Runs a join on host threads: see schedule/join_plan.hpp.
#pragma once

#include "schedule/join_plan.hpp"

namespace bx {

// For a plan that is one launch. Throws as run_on_host does.
void run_join(const JoinPlan& plan, const Join& join);

}  // namespace bx

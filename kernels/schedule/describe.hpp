// A plan in words, for `explain`.
#pragma once

#include <string>

#include "schedule/join_plan.hpp"

namespace bx {

struct Description {
  std::string kernel;  // one of the documented words
  std::string reason;
  std::string shape;
  std::string method;
};

// By which the settings name them. Past the last, null.
const char* isa_name(int number);
const char* mechanism_name(int bit);  // of Processor::disabled

Description describe(const DevicePlan& plan);
Description describe(const JoinPlan& plan);  // that is one launch

}  // namespace bx

// A plan in words, for `explain`.
#pragma once

#include <string>

#include "schedule/device_plan.hpp"

namespace bx {

struct Description {
  std::string kernel;  // one of the documented words
  std::string reason;
  std::string shape;
  std::string method;
};

Description describe(const DevicePlan& plan);

}  // namespace bx

// A plan's shape in words, for `explain`.
#pragma once

#include <string>

#include "plan/plan.hpp"

namespace bx {

// Such as "75 of (75 x 96) x 96": a count of matrices, then rows by columns, with the axes that a
// side fuses in brackets.
std::string describe_shape(const Plan& plan);

}  // namespace bx

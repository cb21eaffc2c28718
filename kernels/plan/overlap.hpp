// Whether operands share memory, judged from addresses and strides alone.
#pragma once

#include "plan/axes.hpp"

namespace bx {

struct Sharing {
  Overlap overlap;
  // The axes that a mirrored term exchanges, the output's faster one first.
  int first_axis;
  int second_axis;
};

// Both need sorted axes of more than one element.
Sharing classify_overlap(const Problem& problem, const Term& term, Stride stride);
bool output_is_nested(const Problem& problem);

}  // namespace bx

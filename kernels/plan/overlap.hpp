// Whether operands share memory, judged from addresses and strides alone.
#pragma once

#include "plan/axes.hpp"

namespace bx {

// All need sorted axes of more than one element.
Overlap classify_overlap(const Problem& problem, const Term& term, Stride stride);
bool output_is_nested(const Problem& problem);

// The axis that a term exchanges with axes[index], which may be that one itself, or -1.
int partner_of(const Problem& problem, Stride stride, int index);

}  // namespace bx

// Settles what is computed, before any thought of layout: which terms, in what type, and whether
// elements are converted on the way.
#pragma once

#include "plan/plan.hpp"

namespace bx {

// Drops terms with a zero scalar, and sets the scalars, `terms`, `type` and `converts`. Returns
// whether y took the place of x. The axes must have more than one element, unless in a reduction.
bool settle_terms(Problem& problem, KernelArgs& args);

// Tells the kernel where a varying scalar's axis ended up.
void place_scalar(const Term& term, const Plan& plan, Scalar& scalar);

}  // namespace bx

// Brings a problem's axes into the simplest form that addresses the same elements.
#pragma once

#include "plan/plan.hpp"

namespace bx {

// Removes axes[index] and returns it.
Axis take_axis(Problem& problem, int index);

void drop_unit_axes(Problem& problem);

// Walks the axis from its other end, in all operands at once.
void reverse_axis(Problem& problem, Axis& axis);

// Puts the output's fastest axis first.
void sort_axes(Problem& problem);

// Joins neighbours that every operand steps through as one, unless a scalar varies along one.
void merge_axes(Problem& problem);

// The axis with the smallest non-zero stride, or -1.
int fastest_axis(const Axis* axes, int rank, Stride stride);

}  // namespace bx

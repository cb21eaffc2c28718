// Brings a plan's axes into the simplest form that addresses the same elements.
#pragma once

#include "plan/plan.hpp"

namespace bx {

// Walks the axis from its other end, in all operands at once.
void reverse_axis(Plan& plan, Axis& axis);

// Of the axes from the `first` on: puts the output's fastest in front.
void sort_axes(Plan& plan, int first);

// Of the axes from the `first` on: joins neighbours that every operand steps through as one.
void merge_axes(Plan& plan, int first);

// The axis along which an operand has its smallest non-zero stride, or -1.
int fastest_axis(const Axis* axes, int rank, int operand);

}  // namespace bx

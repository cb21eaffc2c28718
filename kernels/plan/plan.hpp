// The planner: from N-dimensional strided views to a kernel and its arguments, for any device.
//
//     Problem --make_plan--> Plan --bind, with a call's Bindings--> KernelArgs
//
// A Problem has no address and no scalar's value, only what the planner may know of them. So a plan
// serves every call with an equal Problem.
#pragma once

#include "plan/args.hpp"
#include "plan/triangle.hpp"

namespace bx {

// No memory holds an output with more axes of two elements.
constexpr int kMaxProblemRank = 40;
constexpr int kMaxRank = kMaxProblemRank + 2;  // with those that an odd element is split into

// An axis, with a stride in bytes for each of some operands: of any sign, or zero.
template <int Operands>
struct AxisOf {
  i64 extent;
  i64 stride[Operands];

  // Whether every operand steps through this axis and the next as through one.
  BX_INLINE bool continues_in(const AxisOf& outer) const {
    for (int o = 0; o < Operands; ++o) {
      if (outer.stride[o] != stride[o] * extent) return false;
    }
    return true;
  }
};

using Axis = AxisOf<kOperands>;

// Orders strides by magnitude, with that of a broadcast axis last.
BX_INLINE bool is_faster(i64 a, i64 b) { return u64(magnitude(a) - 1) < u64(magnitude(b) - 1); }

// How much of an address a plan may depend on: the widest access, and for the output a cache line.
BX_INLINE constexpr u64 alignment_mask(int operand) { return operand == kOut ? 63 : 15; }

// Where a term lies, beside the output.
enum class Alias : int {
  apart,
  same_start,
  crosses,  // their spans meet in any other way
};

struct OperandFacts {
  Element element;  // its size is 0 if there is no such operand; any size, if it is `bits`
  int conjugate;
  int misalignment;  // its address & alignment_mask
  Alias alias;
  int varies;  // see Scalar
};

// Compared as bytes, up to its last axis.
struct Problem {
  OperandFacts operands[kOperands];  // in a reduction, the output has the terms' element
  Type type;                         // whose arithmetic is used
  int word;             // the bytes of each number in an element, which the other order reverses
  Reduction reduction;  // over the last two axes; the output has strides for the others only
  Scaling scaling;
  ScaleRule rule;
  int terms;  // whose scalars are not known to be zero
  int alpha_is_one;
  int terms_share_start;
  int table_offset_bits;  // the bitwise or of a table's offsets, & alignment_mask
  int join_parts;  // 0, or it is a piece of a join whose output is about so many times its own
  int rank;        // no axis has one element, but for the last two of a reduction or a triangle
  Triangle triangle;
  i64 table_length;  // matrices listed in a table of offsets, or 0
  Axis axes[kMaxProblemRank];
};

// What a call adds to its plan.
struct Bindings {
  u64 addresses[kOperands];
  Number numbers[2];
  u64 table;
  u64 workspace;
};

enum class Kernel : int {
  none,    // nothing to do
  boxes,   // any strides: see box.hpp
  swap,    // the same, but a term is the output with pairs of axes exchanged
  panels,  // a dense, non-square transpose in place (host only)
  // To values or back, by a scale for each block. If two values share a byte, the last axis of the
  // problem, and the first of the plan, is that pair.
  quantize,
  triangle,  // its columns and rows are the first two axes
};

constexpr i64 kNarrowSide = 16;

struct Plan {
  Kernel kernel;
  KernelArgs args;  // each address counts from the aligned address below its operand's
  // For each term: no kernel can read it in step with writing. The caller copies it and plans
  // again.
  bool must_copy[2];
  bool writes_over_a_term;
  bool stays_cached;  // the output is needed again at once, so it must not be streamed
  // For a reduction: whether the grid finishes it in one launch.
  bool grid_reduction;
  // Whether one operand is another with axes exchanged: in a swap, or in the norm of a - a.T.
  bool is_mirrored;
  u8 mirror[kMaxRank];  // if so, each axis's partner, or itself
  int join_parts;       // see Problem
  Triangle triangle;
  i64 table_length;
  u64 table_offset_bits;
  i64 elements;  // of all axes, and of the table
  // The output's fastest axis comes first, and its strides are positive unless it is mirrored. A
  // reduction has its columns, its rows and then its batch. No other axis has a single element.
  int rank;
  Axis axes[kMaxRank];
};

// Only the host has Kernel::panels, and a Kernel::swap of more than one pair of axes.
void make_plan(const Problem& problem, bool is_for_host, Plan& plan);

BX_INLINE KernelArgs bind(const Plan& plan, const Bindings& bindings) {
  KernelArgs args = plan.args;
  for (int o = 0; o < kOperands; ++o) {
    args.operands[o].address += bindings.addresses[o] & ~alignment_mask(o);
  }
  args.numbers[0] = bindings.numbers[0];
  args.numbers[1] = bindings.numbers[1];
  args.table = bindings.table;
  return args;
}

BX_INLINE bool is_plain_move(const KernelArgs& args) {
  return args.type == Type::bits && args.terms == 1 &&
         (args.operands[kX].conjugate | args.converts) == 0;
}

BX_INLINE i64 output_bytes(const Plan& plan) { return plan.elements * plan.args.size; }

// Of Kernel::quantize: whether its first axis is the two values of a byte.
BX_INLINE bool has_pairs(const Plan& plan) {
  return is_packed(plan.args.type_of(plan.args.values_operand()));
}

// Of Kernel::triangle's output or term.
BX_INLINE TriangleLayout triangle_layout(const Plan& plan, int operand) {
  const Packing packing = operand == kOut ? plan.triangle.out : plan.triangle.x;
  const i64 row = plan.axes[1].stride[operand], col = plan.axes[0].stride[operand];
  if (packing == Packing::by_rows) return {row, col, col, 0, 1};
  if (packing == Packing::by_columns) return {row, col, 0, -row, 0};
  return {row, col, 0, 0, i64(!is_faster(row, col))};
}

// Those of the table, and of the axes from the `first` on.
BX_INLINE i64 count_from(const Plan& plan, int first) {
  i64 count = max<i64>(plan.table_length, 1);
  for (int i = first; i < plan.rank; ++i) count *= plan.axes[i].extent;
  return count;
}

}  // namespace bx

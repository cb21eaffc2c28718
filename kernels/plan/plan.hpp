// The planner: from N-dimensional strided views to a kernel and its arguments, for any device.
#pragma once

#include "plan/args.hpp"

namespace bx {

constexpr int kMaxRank = 64;  // NumPy's limit

// One axis of the problem, with its stride in bytes in each operand: of any sign, or zero.
struct Axis {
  i64 extent;
  i64 out;
  i64 x;
  i64 y;
};

// Which operand's stride to look at: &Axis::out, &Axis::x or &Axis::y.
using Stride = i64 Axis::*;

// Whether every operand steps through the two axes as through one.
BX_INLINE bool continues(const Axis& inner, const Axis& outer) {
  return outer.out == inner.out * inner.extent && outer.x == inner.x * inner.extent &&
         outer.y == inner.y * inner.extent;
}

// Orders strides by magnitude, with that of a broadcast axis last.
BX_INLINE bool is_faster(i64 a, i64 b) { return u64(magnitude(a) - 1) < u64(magnitude(b) - 1); }

struct Term {
  u64 address;
  Element element;
  bool conjugate;
  bool known_disjoint;  // the caller has shown that it shares no memory with the output
  double real;          // the scalar, unless it is in device memory; zero for a term that is absent
  double imag;
  u64 scalar_address;
  Type scalar_type;
  // A scalar may have a value for each index of one axis. Axes are reordered, so that one is known
  // by the magnitude of the output's stride, which no other shares. Both are 0 for a single scalar.
  i64 scalar_stride;
  i64 scalar_axis;

  BX_INLINE bool scales_along(const Axis& axis) const {
    return scalar_stride != 0 && magnitude(axis.out) == scalar_axis;
  }
};

struct Problem {
  Type type;        // whose arithmetic is used
  Element element;  // of the output; in a reduction, of the terms. If it is `bits`, of any size.
  int word;         // the bytes of each number in that element, which the other order reverses
  u64 out;
  Term x;
  Term y;
  int rank;
  Axis axes[kMaxRank];
  Reduction reduction;    // over the last two axes; `out` then has strides for the others only
  i64 table_length;       // matrices listed in a table of offsets, or 0
  u64 table_offset_bits;  // the bitwise or of those offsets
  // On the host, the size from which a transpose in place must spare memory. Elsewhere 0: a device
  // has no Kernel::panels, and its Kernel::swap exchanges one pair of axes.
  i64 in_place_bytes;
};

enum class Kernel : int {
  none,    // nothing to do
  boxes,   // any strides: see box.hpp, and classify.hpp for the kinds of traffic
  swap,    // the same, but a term is the output with pairs of axes exchanged
  panels,  // a dense, non-square transpose in place (host only)
};

constexpr i64 kNarrowSide = 16;

// How a term's memory relates to the output's.
enum class Overlap : int {
  none,
  same,      // element for element
  mirrored,  // element for element, once pairs of axes are exchanged
  partial,   // anything else that might share memory
};

struct Plan {
  Kernel kernel;
  KernelArgs args;
  // A term that no kernel can read in step with writing. The caller copies it and plans again.
  bool copy_x_first;
  bool copy_y_first;
  // The strides alone do not prove that the output's elements are distinct.
  bool out_may_repeat;
  // For a reduction: whether the grid finishes it in one launch.
  bool grid_reduction;
  // Whether the output is needed again at once, so must not be streamed past the cache.
  bool stays_cached;
  i64 table_length;  // these three are the problem's
  u64 table_offset_bits;
  i64 in_place_bytes;
  // Whether one operand is another with axes exchanged: in a swap, or in the norm of a - a.T.
  bool is_mirrored;
  u8 mirror[kMaxRank];  // if so, each axis's partner, or itself
  i64 elements;         // of all axes, and of the table
  // The output's fastest axis comes first, and its strides are positive unless it is mirrored. A
  // reduction has its columns, its rows and then its batch. No other axis has a single element.
  int rank;
  Axis axes[kMaxRank];
};

// Reorders `problem` as it works.
void make_plan(Problem& problem, Plan& plan);

BX_INLINE i64 output_bytes(const Plan& plan) { return plan.elements * plan.args.size; }

// Those of the table, and of the axes from the `first` on.
BX_INLINE i64 count_from(const Plan& plan, int first) {
  i64 count = max<i64>(plan.table_length, 1);
  for (int i = first; i < plan.rank; ++i) count *= plan.axes[i].extent;
  return count;
}

bool grid_can_finish(Reduction reduction);

}  // namespace bx

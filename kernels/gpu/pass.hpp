// The work of one launch, as the host sees it: operands, and axes of which none is special.
#pragma once

#include "gpu/params.hpp"
#include "plan/plan.hpp"

namespace bx::gpu {

constexpr int kMaxAxes = kMaxRank + 3;  // and two for tiles, and a group's members

struct Pass {
  struct Array {
    u64 address;
    int size;  // of an element; 0 if the kernel has no stage for it
    int conjugate;
    Type type;
    int swapped;
  };

  Variant variant;
  Array arrays[kArrays];
  Scalar alpha;
  Scalar beta;
  Scaling scaling;
  ScaleRule rule;
  ScaleLimits limits;
  bool has_pairs;  // axis 0 is the two values of a byte
  int terms;
  bool mirrors;         // a term is the output with axes 0 and 1 exchanged
  Reduction reduction;  // over axes 0 and 1, where a fiber lies along axis 0

  // The matrices of a group are one more axis, with a table of offsets in place of strides.
  int member_axis;  // the last, or -1
  u64 member_offset_bits;

  // Axes 0 and tile_axis are one word long, in out and in x, and are turned in registers.
  int tile_axis;  // or 0

  int rank;  // at least 2
  Axis axes[kMaxAxes];

  // The least and the greatest size among the output and the first term.
  int narrowest;
  int widest;

  // Whether the elements along it share a scale that the kernel derives.
  bool is_in_scale_block(int axis) const {
    return scaling == Scaling::derives && axes[axis].stride[kAlpha] == 0 && axes[axis].extent > 1;
  }
};

Pass make_pass(const Plan& plan);

// Some of a pass's axes, by number.
struct AxisList {
  int count = 0;
  u8 axis[kMaxAxes];

  void add(int number) { axis[count++] = u8(number); }
  const u8* begin() const { return axis; }
  const u8* end() const { return axis + count; }

  // Keeps the order of equals. Lists are short, and nothing may allocate.
  template <class Key>
  void sort_by(Key key) {
    for (int i = 1; i < count; ++i) {
      const u8 moved = axis[i];
      int at = i;
      for (; at > 0 && key(moved) < key(axis[at - 1]); --at) axis[at] = axis[at - 1];
      axis[at] = moved;
    }
  }
};

// The axes along which an operand's address changes, fastest first.
AxisList memory_order(const Pass& pass, int operand);

}  // namespace bx::gpu

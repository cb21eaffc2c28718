// Loops over the axes of a block, however many it has.
#pragma once

#include "cpu/tiling.hpp"

namespace bx {

// A block's axes, as some operands see them.
template <int Operands>
struct Shape {
  int rank = 0;
  AxisOf<Operands> axes[kBlockRank];

  // Outside the others, and as part of the last one if it continues that.
  BX_INLINE void add(const AxisOf<Operands>& axis) {
    if (axis.extent == 1) return;
    if (rank > 0 && axes[rank - 1].continues_in(axis)) {
      axes[rank - 1].extent *= axis.extent;
    } else {
      axes[rank++] = axis;
    }
  }

  BX_INLINE AxisOf<Operands> axis(int i) const {
    return i < rank ? axes[i] : AxisOf<Operands>{1, {}};
  }

  // Of the axes from `first` up to `end`.
  BX_INLINE i64 volume(int first, int end) const {
    i64 count = 1;
    for (int i = first; i < end; ++i) count *= axes[i].extent;
    return count;
  }
  BX_INLINE i64 volume() const { return volume(0, rank); }

  // Lists the axes by one operand's strides: the smallest first, and any broadcast ones last.
  BX_INLINE void order_by(int operand, u8* order) const {
    for (int i = 0; i < rank; ++i) {
      int at = i;
      for (; at > 0 && is_faster(axes[i].stride[operand], axes[order[at - 1]].stride[operand]);
           --at)
        order[at] = order[at - 1];
      order[at] = u8(i);
    }
  }
};

// An odometer that keeps each operand's offset. It can stop and go on anywhere.
template <int Operands>
class LoopNest {
 public:
  i64 offset[Operands];

  BX_INLINE void clear() {
    rank_ = 0;
    for (i64& each : offset) each = 0;
  }

  // Adds a loop outside the others. If `step` does not divide the extent, the last step is shorter,
  // so a few elements are visited twice and ragged edges need no code of their own. Returns the
  // number of steps.
  BX_INLINE i64 add(const AxisOf<Operands>& axis, i64 step = 1) {
    if (axis.extent > step) loops_[rank_++] = {axis, step, 0};
    return ceil_div(axis.extent, step);
  }

  BX_INLINE void cover_from(const Shape<Operands>& shape, int first) {
    clear();
    for (int i = first; i < shape.rank; ++i) add(shape.axes[i]);
  }

  // After the last position, returns false and is at the first again.
  BX_INLINE bool advance() {
    for (int i = 0; i < rank_; ++i) {
      Loop& loop = loops_[i];
      const i64 room = loop.axis.extent - loop.step - loop.at;
      const i64 distance = room > 0 ? min(loop.step, room) : -loop.at;
      loop.at += distance;
      for (int o = 0; o < Operands; ++o) offset[o] += distance * loop.axis.stride[o];
      if (room > 0) return true;
    }
    return false;
  }

 private:
  struct Loop {
    AxisOf<Operands> axis;
    i64 step;
    i64 at;
  };

  int rank_;
  Loop loops_[kBlockRank];
};

}  // namespace bx

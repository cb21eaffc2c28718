// Loops over the axes of a block, however many it has.
#pragma once

#include "cpu/tiling.hpp"

namespace bx::BX_TARGET {

// As a count of bytes or cycles.
constexpr i64 kImpossible = 1LL << 62;

// In place of an operand's stride: the stage's.
constexpr Stride kStage = nullptr;

// A SYCL device compiles a kernel as the program runs, so each has the register tiles of only one
// size of cell. The host has them all.
constexpr int kAnyCell = 0;

// Calls function.operator()<Size>() for the one of `Sizes` that is `cell`, if `Cell` includes it.
template <int Cell, int... Sizes>
BX_INLINE void with_cell(i64 cell, auto function) {
  const auto try_size = [&]<int Size> {
    if constexpr (Cell == kAnyCell || Cell == Size) {
      if (cell == Size) function.template operator()<Size>();
    }
  };
  (try_size.template operator()<Sizes>(), ...);
}

// A block's axes as a few operands see them, with as few axes as will do.
struct Shape {
  int rank;
  Axis axes[kBlockRank];

  BX_INLINE void add(const Axis& axis) {
    if (axis.extent == 1) return;
    if (rank > 0 && continues(axes[rank - 1], axis)) {
      axes[rank - 1].extent *= axis.extent;
    } else {
      axes[rank++] = axis;
    }
  }

  // `taken` has a bit for each axis to leave out.
  BX_INLINE i64 count_without(u64 taken) const {
    i64 count = 1;
    for (int i = 0; i < rank; ++i) count *= (taken >> i & 1) == 0 ? axes[i].extent : 1;
    return count;
  }

  BX_INLINE i64 volume() const { return count_without(0); }

  // Lists the axes by their strides in x: the smallest first, and those that it is broadcast along
  // last.
  BX_INLINE void order_by_x(u8* order) const {
    for (int i = 0; i < rank; ++i) {
      int at = i;
      for (; at > 0 && is_faster(axes[i].x, axes[order[at - 1]].x); --at) order[at] = order[at - 1];
      order[at] = u8(i);
    }
  }
};

// An odometer that keeps each operand's offset. It can stop and go on anywhere.
class Nest {
 public:
  i64 out;
  i64 x;
  i64 y;

  BX_INLINE void clear() {
    rank_ = 0;
    out = x = y = 0;
  }

  // Adds a loop outside the others. If `step` does not divide the extent, the last step is shorter,
  // so a few elements are visited twice and ragged edges need no code of their own.
  BX_INLINE void add(const Axis& axis, i64 step = 1) {
    if (axis.extent > step) loops_[rank_++] = {axis, step, 0};
  }

  BX_INLINE void cover_without(const Shape& shape, u64 taken) {
    clear();
    for (int i = 0; i < shape.rank; ++i) {
      if ((taken >> i & 1) == 0) add(shape.axes[i]);
    }
  }

  // After the last position, returns false and is at the first again.
  BX_INLINE bool advance() {
    for (int i = 0; i < rank_; ++i) {
      Loop& loop = loops_[i];
      const i64 room = loop.axis.extent - loop.step - loop.at;
      const i64 distance = room > 0 ? min(loop.step, room) : -loop.at;
      loop.at += distance;
      out += distance * loop.axis.out;
      x += distance * loop.axis.x;
      y += distance * loop.axis.y;
      if (room > 0) return true;
    }
    return false;
  }

 private:
  struct Loop {
    Axis axis;
    i64 step;
    i64 at;
  };

  int rank_;
  Loop loops_[kBlockRank];
};

}  // namespace bx::BX_TARGET

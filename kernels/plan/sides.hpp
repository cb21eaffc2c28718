// Any permutation is a batch of matrix transposes whose rows and columns are found by offset, not
// by one stride. The columns fuse the axes that are contiguous in the target, and the rows those
// that are contiguous in the source. A fastest axis that both share is one wide element, a cell.
#pragma once

#include "plan/args.hpp"

namespace bx {

// Indices of axes, fastest first.
struct Side {
  // Each axis at least doubles a side, and no caller needs one of a million cells.
  static constexpr int kMostAxes = 20;

  i64 length;  // in cells
  int rank;
  u8 axes[kMostAxes];
};

struct Sides {
  i64 cell;     // in bytes; if it is not the element's size, it is the first axis
  i64 spacing;  // bytes from row to row in the source, whichever way it runs
  Side rows;
  Side cols;
  u64 taken;  // a bit for each axis that is in the cell or in a side
};

// `axes` have more than one element each, and the target's fastest comes first. A side takes no
// more axes once it has `enough` bytes. The rows stay empty if the source needs no transposing.
template <class Axis>
BX_INLINE Sides fuse_sides(const Axis* axes, int rank, i64 Axis::* from, i64 Axis::* to, i64 size,
                           i64 enough) {
  const bool shares_an_axis = rank > 0 && axes[0].*from == size && axes[0].*to == size;
  Sides sides;
  sides.cell = shares_an_axis ? size * axes[0].extent : size;
  sides.taken = u64(shares_an_axis);
  sides.spacing = 0;
  for (int i = int(shares_an_axis); i < rank; ++i) {
    const i64 step = magnitude(axes[i].*from);
    if (step != 0 && (sides.spacing == 0 || step < sides.spacing)) sides.spacing = step;
  }
  sides.rows.length = sides.cols.length = 1;
  sides.rows.rank = sides.cols.rank = 0;

  const auto extend = [&](Side& side, i64 Axis::* stride, i64 step) {
    if (side.rank == Side::kMostAxes || (side.rank > 0 && side.length * step >= enough))
      return false;
    for (int i = 0; i < rank; ++i) {
      if ((sides.taken >> i & 1) != 0 || magnitude(axes[i].*stride) != side.length * step) continue;
      sides.taken |= 1ULL << i;
      side.length *= axes[i].extent;
      side.axes[side.rank++] = u8(i);
      return true;
    }
    return false;
  };
  // The shorter side chooses first, so it gets an axis that both want.
  for (bool cols_grow = true, rows_grow = sides.spacing != 0; cols_grow || rows_grow;) {
    if (cols_grow && (!rows_grow || sides.cols.length <= sides.rows.length)) {
      cols_grow = extend(sides.cols, to, sides.cell);
    } else {
      rows_grow = extend(sides.rows, from, sides.spacing);
    }
  }
  return sides;
}

}  // namespace bx

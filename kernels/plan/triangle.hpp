// Triangles, for both kernel families. A problem's last two axes are the rows and the columns of
// square matrices, and the triangle that is read is the lower. NVRTC compiles this file.
#pragma once

#include "plan/basics.hpp"

namespace bx {

enum class Packing : u8 { none, by_rows, by_columns };

// What is done to a triangle. Without a term, zeros are written.
struct Triangle {
  u8 writes_own;     // to the same places in the output
  u8 writes_mirror;  // to their mirror images but for the diagonal, flipping the bits in `numbers`
  u8 is_strict;      // the diagonal is no part of it
  Packing out;
  Packing x;
  u8 padding[3];

  BX_INLINE bool exists() const { return (writes_own | writes_mirror) != 0; }
};

// Where an operand's elements lie. A packed row is one element longer than the row before, and a
// packed column one shorter, so that stride grows as it goes.
struct TriangleLayout {
  i64 row;
  i64 col;
  i64 row_growth;
  i64 col_growth;
  i64 runs_along_rows;  // or else along columns

  BX_INLINE i64 offset(i64 i, i64 j) const {
    return i * row + j * col + (i * (i - 1) >> 1) * row_growth + (j * (j - 1) >> 1) * col_growth;
  }

  BX_INLINE TriangleLayout transposed() const {
    return {col, row, col_growth, row_growth, 1 - runs_along_rows};
  }
};

}  // namespace bx

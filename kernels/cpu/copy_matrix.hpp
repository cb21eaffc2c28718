// Copies a small matrix between any two layouts: by runs, by register tiles if it is of bytes, or
// else by elements.
#pragma once

#include "cpu/runs.hpp"

namespace bx::BX_TARGET {

struct Matrix {
  char* first;
  i64 row;  // strides
  i64 col;

  BX_INLINE Matrix from_row(i64 i) const { return {first + i * row, row, col}; }
  BX_INLINE Matrix transposed() const { return {first, col, row}; }
  BX_INLINE Runs<char> rows() const { return {first, row}; }
  BX_INLINE Runs<const char> const_rows() const { return {first, row}; }
};

// An odd number of lines, so that a buffer's rows fall in different sets of the cache.
BX_INLINE i64 buffer_pitch(i64 bytes) {
  return ((bytes + kLineBytes - 1) & -kLineBytes) | kLineBytes;
}

constexpr i64 kTurnedRows = 64;

// A transpose to distant memory passes through `near`, which has kTurnedRows rows, so that each run
// is written whole.
[[gnu::noinline]] inline void copy_matrix(Matrix to, Matrix from, i64 rows, i64 cols, int size,
                                          char* near = nullptr, bool streams = false) {
  using Bytes = Tile<1, kStripTile<1>>;
  const auto transpose = [&] {
    to = to.transposed(), from = from.transposed(), std::swap(rows, cols);
  };
  if (cols == 1 || (rows > 1 && is_faster(to.row, to.col))) transpose();
  if (to.col == size && from.col == size)
    return copy_rows(to.rows(), from.const_rows(), rows, cols * size, streams);
  if (size == 1 && to.col == 1 && from.row == 1 && rows >= Bytes::kRows && cols >= Bytes::kCols) {
    const i64 count = min(rows, near ? kTurnedRows : 4 * kTurnedRows);
    for (i64 next = 0; next < rows; next += count) {
      const i64 row = min(next, rows - count);
      const Matrix turned = near ? Matrix{near, buffer_pitch(cols), 1} : to.from_row(row);
      turn_runs<1, kStripTile<1>>({from.first + row, from.col}, turned.rows(), count, cols);
      if (near) copy_rows(to.from_row(row).rows(), turned.const_rows(), count, cols, streams);
    }
    return;
  }
  if (cols < min<i64>(rows, 8)) transpose();
  with_value<1, 2, 4>(size, [&]<int Size> {
    for (i64 row = 0; row < rows; ++row) {
      char* const target = to.first + row * to.row;
      const char* const source = from.first + row * from.row;
#pragma GCC unroll 4
      for (i64 col = 0; col < cols; ++col)
        __builtin_memcpy(target + col * to.col, source + col * from.col, Size);
    }
  });
}

}  // namespace bx::BX_TARGET

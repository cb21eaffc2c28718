// The shape of a cache-sized block, and its place in memory.
#pragma once

#include "plan/args.hpp"

namespace bx::BX_TARGET {

// Strides count bytes.
struct View {
  char* origin;
  i64 matrix_stride;
  i64 row_stride;
  i64 col_stride;

  BX_INLINE char* at(i64 matrix, i64 row, i64 col = 0) const {
    return origin + matrix * matrix_stride + row * row_stride + col * col_stride;
  }
  BX_INLINE View transposed() const { return {origin, matrix_stride, col_stride, row_stride}; }
  BX_INLINE View across_matrices() const { return {origin, col_stride, row_stride, matrix_stride}; }
  BX_INLINE bool runs_down() const {
    return max(row_stride, -row_stride) < max(col_stride, -col_stride);
  }
};

struct Extent {
  i64 matrices;
  i64 rows;
  i64 cols;

  BX_INLINE Extent transposed() const { return {matrices, cols, rows}; }
  BX_INLINE Extent across_matrices() const { return {cols, rows, matrices}; }
};

}  // namespace bx::BX_TARGET

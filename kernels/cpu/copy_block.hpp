// Copies a cache-sized block between any two layouts. It depends on the element size alone, so
// every dtype, routine and reduction loads its terms through here.
#pragma once

#include "cpu/shuffles.hpp"

namespace bx::BX_TARGET {

// Where a block lies. Strides count bytes.
struct View {
  char* origin;
  i64 matrix_stride;
  i64 row_stride;
  i64 col_stride;

  BX_INLINE char* at(i64 matrix, i64 row, i64 col = 0) const {
    return origin + matrix * matrix_stride + row * row_stride + col * col_stride;
  }
  BX_INLINE View transposed() const { return {origin, matrix_stride, col_stride, row_stride}; }
};

struct Extent {
  i64 matrices;
  i64 rows;
  i64 cols;

  BX_INLINE Extent transposed() const { return {matrices, cols, rows}; }
};

// Calls step(0), step(Step), ... The last step moves back to end on the edge, copying a few
// elements twice, so ragged edges run at full speed. Needs length >= Step.
template <int Step, class Function>
BX_INLINE void cover(i64 length, Function step) {
  const i64 last = length - Step;
  for (i64 at = 0;; at = min(at + Step, last)) {
    step(at);
    if (at == last) return;
  }
}

template <int Size>
void copy_elements(View from, View to, Extent extent) {
  for (i64 m = 0; m < extent.matrices; ++m) {
    for (i64 row = 0; row < extent.rows; ++row) {
      const char* source = from.at(m, row);
      char* target = to.at(m, row);
#pragma GCC unroll 4
      for (i64 col = 0; col < extent.cols; ++col) {
        char element[Size];
        __builtin_memcpy(element, source + col * from.col_stride, Size);
        __builtin_memcpy(target + col * to.col_stride, element, Size);
      }
    }
  }
}

inline void copy_rows(View from, View to, Extent extent, int size) {
  for (i64 m = 0; m < extent.matrices; ++m) {
    for (i64 row = 0; row < extent.rows; ++row) {
      copy_bytes(to.at(m, row), from.at(m, row), extent.cols * size);
    }
  }
}

// The inner loop follows the source, so each of its cache lines is used up while it is at hand.
template <int Size, int Lanes, bool WideLoads>
void copy_squares(View from, View to, Extent extent) {
  constexpr int kRows = kSide<Size> * (WideLoads ? Lanes : 1);
  constexpr int kCols = kSide<Size> * (WideLoads ? 1 : Lanes);
  for (i64 m = 0; m < extent.matrices; ++m) {
    cover<kCols>(extent.cols, [&](i64 col) __attribute__((always_inline)) {
      const char* source = from.at(m, 0, col);
      char* target = to.at(m, 0) + col * Size;
      cover<kRows>(extent.rows, [&](i64 row) __attribute__((always_inline)) {
        transpose_squares<Size, Lanes, WideLoads>(source + row * Size, from.col_stride,
                                                  target + row * to.row_stride, to.row_stride);
      });
    });
  }
}

// For a side too short for a square tile: `Planes` counts up to it.
template <int Size, bool Split, int Planes = 2>
void copy_records(View from, View to, Extent extent) {
  if constexpr (Planes < kSide<Size>) {
    if (Planes != (Split ? extent.rows : extent.cols)) {
      return copy_records<Size, Split, Planes + 1>(from, to, extent);
    }
    for (i64 m = 0; m < extent.matrices; ++m) {
      const char* source = from.at(m, 0);
      char* target = to.at(m, 0);
      cover<kRecords<Size>>(Split ? extent.cols : extent.rows, [&](i64 record) {
        const i64 offset = record * Size;
        if constexpr (Split) {
          split_records<Size, Planes>(source + offset * Planes, target + offset, to.row_stride);
        } else {
          join_records<Size, Planes>(source + offset, from.col_stride, target + offset * Planes);
        }
      });
    }
  }
}

// Returns false if the block is too small for any register kernel.
template <int Size>
bool copy_transposed(View from, View to, Extent extent) {
  constexpr int kN = kSide<Size>;
  constexpr int kWide = kLanes<Size>;
  // Wide stores are cheaper, but read twice the rows: more than the 8 ways of a cache set collide
  // when the pitch is a power of two.
  constexpr bool kPreferWideLoads = kN * kWide > 8;
  const auto [matrices, rows, cols] = extent;
  if (rows >= kN && cols >= kN) {
    if (rows >= kN * kWide && (kPreferWideLoads || cols < kN * kWide)) {
      copy_squares<Size, kWide, (kWide > 1)>(from, to, extent);
    } else if (cols >= kN * kWide) {
      copy_squares<Size, kWide, false>(from, to, extent);
    } else {
      copy_squares<Size, 1, false>(from, to, extent);
    }
  } else if (rows > 1 && cols >= kRecords<Size> && from.col_stride == rows * Size) {
    copy_records<Size, true>(from, to, extent);
  } else if (cols > 1 && rows >= kRecords<Size> && to.row_stride == cols * Size) {
    copy_records<Size, false>(from, to, extent);
  } else {
    return false;
  }
  return true;
}

template <int Size>
[[gnu::noinline]] void copy_block(const View& from, const View& to, const Extent& extent) {
  if (to.col_stride == Size) {
    if (from.col_stride == Size) return copy_rows(from, to, extent, Size);
    if (from.row_stride == Size && copy_transposed<Size>(from, to, extent)) return;
  }
  const auto distance = [](i64 stride) { return max(stride, -stride); };
  const bool source_runs_down = distance(from.row_stride) < distance(from.col_stride);
  const bool is_short = min(extent.rows, extent.cols) < 16;
  if (is_short ? extent.rows > extent.cols : source_runs_down) {
    copy_elements<Size>(from.transposed(), to.transposed(), extent.transposed());
  } else {
    copy_elements<Size>(from, to, extent);
  }
}

}  // namespace bx::BX_TARGET

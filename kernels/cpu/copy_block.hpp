// Copies a cache-sized block between any two layouts. It depends on the element size alone, so
// every dtype, routine and reduction loads its terms through here.
#pragma once

#include "cpu/prefetch.hpp"
#include "cpu/shuffles.hpp"

namespace bx::BX_TARGET {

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
[[gnu::noinline]] void copy_elements(View from, View to, Extent extent) {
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

template <class Tile>
BX_INLINE bool fits(const Extent& extent) {
  return extent.rows >= Tile::kRows && extent.cols >= Tile::kCols;
}

// Covers a block, from `first_row` on, with tiles. Those at its edges move inwards, as in cover().
// The inner loop follows the source, unless that way is shorter than both a line and the other.
template <class Tile>
[[gnu::noinline]] void copy_tiles(const View from, const View to, const Extent extent,
                                  i64 first_row, auto... factor) {
  struct Side {
    i64 first, end, step, from_stride, to_stride;

    BX_INLINE i64 inside(i64 at) const { return min(at, end - step); }
  };
  const Side rows{first_row, extent.rows, Tile::kRows, Tile::kSize, to.row_stride};
  const Side cols{0, extent.cols, Tile::kCols, from.col_stride, Tile::kSize};
  const bool goes_down = extent.rows - first_row >= min(extent.cols, kLineBytes / Tile::kSize);
  Side outer = goes_down ? cols : rows;
  const Side inner = goes_down ? rows : cols;
  // One more strip buys stores that never straddle two lines.
  constexpr i64 kWidth = Tile::kCols * Tile::kSize;
  if (goes_down && extent.cols >= 16 * Tile::kCols && to.row_stride % kWidth == 0) {
    outer.first = -i64(reinterpret_cast<u64>(to.origin) % kWidth) / Tile::kSize;
  }
  for (i64 m = 0; m < extent.matrices; ++m) {
    for (i64 next = outer.first; next < outer.end; next += outer.step) {
      const i64 i = outer.inside(max<i64>(next, 0));
      i64 j = inner.inside(inner.first);
      const char* source = from.at(m, 0) + i * outer.from_stride + j * inner.from_stride;
      char* target = to.at(m, 0) + i * outer.to_stride + j * inner.to_stride;
      for (i64 left = inner.end - j;;) {
        Tile::copy(source, from.col_stride, target, to.row_stride, factor...);
        source += inner.step * inner.from_stride;
        target += inner.step * inner.to_stride;
        left -= inner.step;
        if (left >= inner.step) [[likely]] {
          continue;
        }
        if (left == 0) break;
        source -= (inner.step - left) * inner.from_stride;
        target -= (inner.step - left) * inner.to_stride;
        left = inner.step;
      }
    }
  }
}

// For whole lines of the source, in strips of one tile's columns. The inner loop follows the
// source, so each line is used up while it is at hand, and asks for the next strip at the pace at
// which it consumes this one. After the last strip comes the first of the block below.
template <class Tile>
[[gnu::noinline]] void copy_strips(const View from, const View to, const Extent extent) {
  constexpr int kCols = Tile::kCols;
  constexpr int kStep = Tile::kRows * Tile::kSize;
  constexpr int kColsAhead = max(kCols, 8);
  constexpr int kWays = 8;
  constexpr i64 kSpreadPitch = 512 + kLineBytes;
  const i64 bytes = extent.rows * Tile::kSize;
  // Columns a multiple of 2 KB apart, or nearly, share cache sets. If a strip has more of them than
  // a set has ways, it is first spread out by a plain copy.
  const bool is_crowded =
      kCols > kWays && u64(from.col_stride + 4) % 2048 <= 8 && bytes <= kSpreadPitch;
  alignas(kLineBytes) char spread[kCols > kWays ? kCols * kSpreadPitch : 1];

  for (i64 m = 0; m < extent.matrices; ++m) {
    cover<kCols>(extent.cols, [&](i64 col) __attribute__((always_inline)) {
      const char* source = from.at(m, 0, col);
      i64 pitch = from.col_stride;
      char* target = to.at(m, 0, col);
      const i64 next_col = col + kColsAhead;
      const char* next = next_col < extent.cols ? from.at(m, 0, next_col)
                                                : from.at(m, extent.rows, next_col - extent.cols);
      // A run's first line came with the block above.
      RunCursor ahead(next + kLineBytes - 1, bytes, pitch);
      if (is_crowded) {
        for (int i = 0; i < kCols; ++i) {
          copy_bytes(spread + i * kSpreadPitch, source + i * pitch, bytes);
        }
        source = spread;
        pitch = kSpreadPitch;
      }
      for (const char* end = source + bytes; source < end; source += kLineBytes) {
#pragma GCC unroll 4
        for (int at = 0; at < kLineBytes; at += kStep) {
          const int lines = (at + kStep) * kCols / kLineBytes - at * kCols / kLineBytes;
          for (int i = 0; i < lines; ++i) ahead.fetch_line();
          Tile::copy(source + at, pitch, target, to.row_stride);
          target += Tile::kRows * to.row_stride;
        }
      }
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
bool copy_transposed(View from, View to, Extent extent, bool is_small) {
  using Wide = Tile<Size, kLanes<Size>, false>;
  using Tall = Tile<Size, kLanes<Size>, (kLanes<Size> > 1)>;
  using Square = Tile<Size, 1, false>;
  const auto [matrices, rows, cols] = extent;
  if constexpr (Size >= 4) {
    if (is_small && fits<LineTile<Size>>(extent)) {
      copy_tiles<LineTile<Size>>(from, to, extent, 0);
      return true;
    }
  }
  if (fits<Wide>(extent)) {
    const i64 strip_rows = rows * Size < 2 * kLineBytes ? 0 : rows - rows % (kLineBytes / Size);
    if (strip_rows > 0) copy_strips<Wide>(from, to, {matrices, strip_rows, cols});
    if (strip_rows < rows) copy_tiles<Wide>(from, to, extent, strip_rows);
  } else if (fits<Tall>(extent)) {
    copy_tiles<Tall>(from, to, extent, 0);
  } else if (fits<Square>(extent)) {
    copy_tiles<Square>(from, to, extent, 0);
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
[[gnu::noinline]] void copy_block(const View& from, const View& to, const Extent& extent,
                                  bool is_small) {
  if (to.col_stride == Size) {
    if (from.col_stride == Size) return copy_rows(from, to, extent, Size);
    if (from.row_stride == Size && copy_transposed<Size>(from, to, extent, is_small)) return;
  }
  // The inner loop follows the source, unless that would make it only a few elements long.
  const bool is_short = min(extent.rows, extent.cols) < 16;
  if (is_short && extent.matrices > max(extent.rows, extent.cols)) {
    copy_elements<Size>(from.across_matrices(), to.across_matrices(), extent.across_matrices());
  } else if (is_short ? extent.rows > extent.cols : from.runs_down()) {
    copy_elements<Size>(from.transposed(), to.transposed(), extent.transposed());
  } else {
    copy_elements<Size>(from, to, extent);
  }
}

}  // namespace bx::BX_TARGET

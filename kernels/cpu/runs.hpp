// Copies and transposes some runs, for the kernels that cut their own blocks.
#pragma once

#include "cpu/shuffles.hpp"
#include "cpu/tiling.hpp"

namespace bx::BX_TARGET {

// Partial lines are never streamed, since a run shares them with its neighbours.
template <bool Streams>
BX_INLINE void copy_by_lines(char* to, const char* from, i64 bytes) {
  i64 at = bytes_to_boundary(to, kLineBytes);
  copy_bytes(to, from, at);
  for (; at + kLineBytes <= bytes; at += kLineBytes) {
#pragma GCC unroll 4
    for (int i = 0; i < kLineBytes; i += kVectorBytes) {
      const auto words = load<Words>(from + at + i);
      Streams ? stream(to + at + i, words) : store(to + at + i, words);
    }
  }
  copy_bytes(to + at, from + at, bytes - at);
}

template <class Byte>
struct Runs {
  Byte* first;
  i64 pitch;

  BX_INLINE Byte* operator()(i64 i) const { return first + i * pitch; }
};

BX_INLINE void copy_bytes_or_lines(char* to, const char* from, i64 bytes, bool streams) {
  if (streams && bytes >= kLineBytes) return copy_by_lines<true>(to, from, bytes);
  copy_bytes(to, from, bytes);
}

[[gnu::noinline]] inline void copy_rows(Runs<char> to, Runs<const char> from, i64 rows, i64 bytes,
                                        bool streams) {
  for (i64 row = 0; row < rows; ++row) copy_bytes_or_lines(to(row), from(row), bytes, streams);
}

// Transposes `cols` runs of `rows` elements. A strip of tiles finishes its runs' lines before the
// next begins. The last tile of a side moves inwards.
template <int Size, TileKind Kind>
[[gnu::noinline]] void turn_runs(Runs<const char> from, Runs<char> to, i64 rows, i64 cols,
                                 auto... factor) {
  using Tile = BX_TARGET::Tile<Size, Kind>;
  for (i64 next_col = 0; next_col < cols; next_col += Tile::kCols) {
    const i64 col = min(next_col, cols - Tile::kCols);
    Runs<const char> source{from(col), from.pitch};
    char* const target = to.first + col * Size;
    const auto copy = [&](i64 row) BX_INLINED {
      Tile::copy(Runs<const char>{source.first + row * Size, source.pitch},
                 Runs<char>{target + row * to.pitch, to.pitch}, factor...);
    };
    // A strip of bytes or halves has more runs than the cache has ways. If those share sets, they
    // are first put side by side.
    alignas(kLineBytes) char near[Size <= 2 ? Tile::kCols : 1][5 * kLineBytes];
    if constexpr (Size <= 2) {
      if (from.pitch % 512 == 0 && rows * Size <= i64(sizeof near[0])) {
#pragma GCC unroll 1
        for (int i = 0; i < Tile::kCols; ++i) copy_bytes(near[i], source(i), rows * Size);
        source = {near[0], sizeof near[0]};
      }
    }
    i64 row = 0;
#pragma GCC unroll 1
    for (; row + Tile::kRows <= rows; row += Tile::kRows) copy(row);
    if (row < rows) copy(rows - Tile::kRows);
  }
}

// The narrowest that fills a register.
template <int Size>
constexpr TileKind kStripTile = kRegisters.lanes(Size) > 1 ? TileKind::wide
                                : Size < 16                ? TileKind::square
                                                           : TileKind::line;

}  // namespace bx::BX_TARGET

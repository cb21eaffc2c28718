// Copies a block whose source and target run along different axes, with register tiles. Each side
// of the transpose may be several axes (plan/sides.hpp), and then a table finds its rows. A strip
// of a tile's columns follows the source's runs to their end:
//
//     source    col 0  ---------------->        target    row 0  0 1 2 3 | the next strip
//               col 1  ---------------->                  row 1  0 1 2 3 |
//               ...                                       ...
//
// The last tile of a side moves inwards, so ragged edges run at full speed.
#pragma once

#include "cpu/lookahead.hpp"
#include "cpu/shuffles.hpp"
#include "plan/sides.hpp"

namespace bx::BX_TARGET {

// Where a tile's columns lie, or where its rows go.
template <class Byte, bool IsListed>
struct Places {
  Byte* first;
  const i64* offsets;  // if listed,
  i64 pitch;           // and if not

  BX_INLINE Byte* operator()(i64 i) const { return first + (IsListed ? offsets[i] : i * pitch); }

  // From the i-th on, and so many bytes further along each.
  BX_INLINE Places from(i64 i, i64 bytes = 0) const {
    return {first + bytes + (IsListed ? 0 : i * pitch), offsets + i, pitch};
  }
};

template <int Cell>
class TileCopy {
 public:
  BX_INLINE i64 estimate(const Shape& shape, const Sides& sides, bool is_from_memory) {
    const i64 cell = sides.cell;
    if (cell > kLaneBytes || sides.rows.rank == 0 || sides.cols.rank == 0) return kImpossible;
    sides_ = sides;
    for (gap_ = 1; gap_ * cell != sides.spacing; ++gap_) {
      if (gap_ == kWidestGap) return kImpossible;
    }
    rows_ = (sides_.rows.length - 1) * gap_ + 1;
    cols_ = sides_.cols.length;
    is_listed_ = sides_.rows.rank > 1 || sides_.cols.rank > 1 || gap_ > 1;
    if (is_listed_ && rows_ + cols_ > kTableLength) return kImpossible;
    for (int i = 0; i < sides_.cols.rank; ++i) {
      if (shape.axes[sides_.cols.axes[i]].out < 0) return kImpossible;
    }

    // A line that a tile leaves half done may be gone from the first-level cache by the next one.
    const bool loses_rows = rows_ > kNearLines || is_crowded(shape.axes[sides_.rows.axes[0]].out);
    const bool loses_cols = is_crowded(shape.axes[sides_.cols.axes[0]].x);
    i64 least = kImpossible;
    for_each_tile([&]<class Tile>(int kind) {
      // A gap's row must be stored before the row that replaces it.
      const bool keeps_order = kind != kTall && kind != kPixel;
      if ((gap_ > 1 && !keeps_order) || rows_ < Tile::kRows || cols_ < Tile::kCols) return;
      const bool overfills_sets = loses_cols && Tile::kCols > kWays;
      const bool spreads_cols = overfills_sets && is_from_memory && kCanSpread<Tile>;
      const int fills =
          (loses_rows ? 2 * Tile::kRows : 0) +
          (overfills_sets && !spreads_cols ? Tile::kCols
                                           : Tile::kCols * Tile::kRows * Tile::kSize / kLineBytes);
      const i64 cycles =
          ceil_div(cols_, Tile::kCols) *
          ((is_listed_ ? Tile::kCols / 2 : 0) + (rows_ * cell > kLineBytes ? kStripCycles : 0) +
           ceil_div(rows_, Tile::kRows) * (Tile::kCycles + fills * kFillCycles));
      if (cycles >= least) return;
      least = cycles;
      kind_ = kind;
      streams_ = Tile::kCols;
      spreads_cols_ = spreads_cols;
    });
    return least == kImpossible ? least
                                : shape.count_without(sides.taken) * (least + 2 * kStripCycles);
  }

  BX_INLINE void prepare(const Shape& shape) {
    matrices_.cover_without(shape, sides_.taken);
    first_ = {};
    // Rows are taken in the order of their addresses.
    const auto rows = [&](int i) {
      const Axis& axis = shape.axes[sides_.rows.axes[i]];
      if (axis.x > 0) return axis;
      first_.x += (axis.extent - 1) * axis.x;
      first_.out += (axis.extent - 1) * axis.out;
      return Axis{axis.extent, -axis.out, -axis.x, 0};
    };
    col_pitch_ = shape.axes[sides_.cols.axes[0]].x;
    if (!is_listed_) {
      row_pitch_ = rows(0).out;
      return;
    }
    list(table_, sides_.cols.rank, &Axis::x,
         [&](int i) { return shape.axes[sides_.cols.axes[i]]; });
    i64* row_offsets = table_ + cols_;
    list(row_offsets, sides_.rows.rank, &Axis::out, rows);
    // The source's gaps are transposed too, into the row that follows, which then overwrites them.
    for (i64 row = rows_ - 1; gap_ > 1 && row > 0; --row)
      row_offsets[row] = row_offsets[ceil_div(row, gap_)];
  }

  BX_INLINE int streams() const { return streams_; }

  BX_INLINE void copy(const char* from, char* to, CopyAheads ahead) {
    for_each_tile([&]<class Tile>(int kind) {
      if (kind != kind_) return;
      is_listed_ ? copy_block<Tile, true>(from, to, ahead)
                 : copy_block<Tile, false>(from, to, ahead);
    });
  }

  // Returns false, having done nothing, unless the tile is the one for small matrices.
  template <class Real>
  BX_INLINE bool copy_scaled(const char* from, char* to, CopyAheads ahead, Real factor) {
    if (sides_.cell != sizeof(Real) || kind_ != kLine || is_listed_) return false;
    copy_block<LineTile<sizeof(Real)>, false>(from, to, ahead, factor);
    return true;
  }

 private:
  enum Kind : int { kLine, kWide, kTall, kSquare, kHalf, kPixel };

  static constexpr i64 kWidestGap = 4;
  static constexpr i64 kTableLength = 9000;
  static constexpr i64 kStripCycles = 16;
  static constexpr int kBurstBytes = 512;  // between two prefetches
  static constexpr int kWays = 8;
  static constexpr int kNearLines = 128;
  static constexpr int kFillCycles = 1;
  static constexpr int kMostCols = 64;
  static constexpr int kSpreadBytes = 256;  // of each column

  // Larger elements have too few columns to repay the extra copy.
  template <class Tile>
  static constexpr bool kCanSpread = Tile::kSize <= 2 && Tile::kCols > kWays;

  template <int Size>
  BX_INLINE static void for_each_tile_of(auto function) {
    if constexpr (Size == 3) {
      if constexpr (kPicksBytes) function.template operator()<PixelTile<kLanes<1>>>(kPixel);
    } else {
      if constexpr (Size >= 4 || kAllLanes<Size> == 4)
        function.template operator()<LineTile<Size>>(kLine);
      if constexpr (kLanes<Size> > 1) {
        function.template operator()<Tile<Size, 2, false>>(kWide);
        function.template operator()<Tile<Size, 2, true>>(kTall);
      }
      if constexpr (Size < 16) function.template operator()<Tile<Size, 1, false>>(kSquare);
      if constexpr (Size <= 2) function.template operator()<HalfTile<Size>>(kHalf);
    }
  }

  BX_INLINE void for_each_tile(auto function) const {
    with_cell<Cell, 1, 2, 3, 4, 8, 16>(sides_.cell,
                                       [&]<int Size> { for_each_tile_of<Size>(function); });
  }

  // Whether lines so far apart share a few cache sets.
  BX_INLINE static bool is_crowded(i64 pitch) { return u64(pitch + 4) % 1024 <= 8; }

  BX_INLINE static void list(i64* offsets, int rank, Stride stride, auto axis_at) {
    offsets[0] = 0;
    i64 length = 1;
    for (int i = 0; i < rank; ++i) {
      const Axis axis = axis_at(i);
      for (i64 at = length; at < length * axis.extent; ++at)
        offsets[at] = offsets[at - length] + axis.*stride;
      length *= axis.extent;
    }
  }

  template <class Tile, bool IsListed>
  BX_INLINE void copy_block(const char* from, char* to, CopyAheads ahead, auto... factor) {
    from += first_.x;
    to += first_.out;
    if constexpr (Tile::kRows * Tile::kSize < kLineBytes) {
      if (rows_ * Tile::kSize <= kLineBytes)
        return copy_short_strips<Tile, IsListed>(from, to, ahead, factor...);
    }
    copy_strips<Tile, IsListed>(from, to, ahead, factor...);
  }

  template <class Tile, bool IsListed>
  [[gnu::noinline]] void copy_strips(const char* from, char* to, CopyAheads ahead, auto... factor) {
    constexpr int kSize = Tile::kSize;
    constexpr int kCols = Tile::kCols;
    // One more strip buys stores that never straddle two lines.
    constexpr i64 kWidth = kCols * kSize;
    const bool aligns = !IsListed && kSize != 3 && cols_ >= 16 * kCols && row_pitch_ % kWidth == 0;
    const i64 first_col = aligns ? -i64(reinterpret_cast<u64>(to) % kWidth) / kSize : 0;
    do {
      for (i64 next = first_col; next < cols_; next += kCols) {
        const i64 col = min(max<i64>(next, 0), cols_ - kCols);
        const Places<const char, IsListed> source =
            Places<const char, IsListed>{from + matrices_.x, table_, col_pitch_}.from(col);
        const Places<char, IsListed> target{to + matrices_.out + col * kSize, table_ + cols_,
                                            row_pitch_};
        if (kCanSpread<Tile> && spreads_cols_) {
          copy_spread_strip<Tile>(source, target, ahead);
        } else {
          copy_strip<Tile>(source, target, rows_, ahead, factor...);
        }
      }
    } while (matrices_.advance());
  }

  // A tile takes only part of each column's line, and crowded columns push out the rest before the
  // next tile comes for it. So a few whole lines of each are put side by side first.
  template <class Tile, bool IsListed>
  BX_INLINE void copy_spread_strip(Places<const char, IsListed> source,
                                   Places<char, IsListed> target, CopyAheads ahead) {
    if constexpr (kCanSpread<Tile>) {
      char* spread = spread_ + bytes_to_boundary(spread_, kLineBytes);
      const i64 rows = min<i64>(kSpreadBytes / Tile::kSize, rows_);
      for (i64 next = 0; next < rows_; next += rows) {
        const i64 row = min(next, rows_ - rows);
#pragma GCC unroll 1
        for (i64 col = 0; col < Tile::kCols; ++col) {
          spread_offsets_[col] = col * kSpreadBytes;
          copy_bytes(spread + col * kSpreadBytes, source(col) + row * Tile::kSize,
                     rows * Tile::kSize);
        }
        copy_strip<Tile, IsListed>({spread, spread_offsets_, kSpreadBytes}, target.from(row), rows,
                                   ahead);
      }
    }
  }

  template <class Tile, bool IsListed>
  [[gnu::noinline]] void copy_strip(Places<const char, IsListed> source,
                                    Places<char, IsListed> target, i64 rows, CopyAheads ahead,
                                    auto... factor) const {
    constexpr int kRowBytes = Tile::kCols * Tile::kSize;
    constexpr int kBurst = max(kBurstBytes / (kRowBytes * Tile::kRows), 1) * Tile::kRows;
    const i64 row_bytes = gap_ == 1 ? kRowBytes : kRowBytes / int(gap_);
    const i64 last = rows - Tile::kRows;
    for (i64 next = 0; next < rows;) {
      const i64 end = min(next + kBurst, rows);
      ahead.advance((end - next) * row_bytes);
#pragma GCC unroll 1
      for (; next < end; next += Tile::kRows) {
        const i64 row = min(next, last);
        Tile::copy(source.from(0, row * Tile::kSize), target.from(row), factor...);
      }
    }
  }

  // Strips of a tile or two would spend their time in starting, so the inner loop goes across them.
  template <class Tile, bool IsListed>
  [[gnu::noinline]] void copy_short_strips(const char* from, char* to, CopyAheads ahead,
                                           auto... factor) {
    constexpr int kSize = Tile::kSize;
    constexpr int kCols = Tile::kCols;
    const i64 rows = rows_;
    const i64 cols = cols_;
    const i64 col_bytes = sides_.rows.length * kSize;
    const i64 burst = round_up(2 * kBurstBytes >> (63 - __builtin_clzll(col_bytes)), kCols);
    do {
      const Places<const char, IsListed> source{from + matrices_.x, table_, col_pitch_};
      const Places<char, IsListed> target{to + matrices_.out, table_ + cols, row_pitch_};
      for (i64 first = 0; first < cols; first += burst) {
        const i64 end = min(first + burst, cols);
        ahead.advance((end - first) * col_bytes);
        for (i64 next_row = 0; next_row < rows; next_row += Tile::kRows) {
          const i64 row = min(next_row, rows - Tile::kRows);
          for (i64 next = first; next < end; next += kCols) {
            const i64 col = min(next, cols - kCols);
            Tile::copy(source.from(col, row * kSize), target.from(row, col * kSize), factor...);
          }
        }
      }
    } while (matrices_.advance());
  }

  Sides sides_;
  i64 rows_;  // with the source's gaps
  i64 cols_;
  i64 gap_;  // 1 if there are none
  i64 row_pitch_;
  i64 col_pitch_;
  int kind_;
  int streams_;
  bool is_listed_;
  bool spreads_cols_;
  Axis first_;  // where the first row lies, if an axis is reversed

  Nest matrices_;
  i64 table_[kTableLength];  // the columns' offsets in the source, then the rows' in the target
  i64 spread_offsets_[kMostCols];
  // Aligned by hand. In an over-aligned object, Intel's CPU runtime 2025.3 vectorises short loops
  // over the other members with aligned stores that fault.
  char spread_[kMostCols * kSpreadBytes + kLineBytes];
};

}  // namespace bx::BX_TARGET

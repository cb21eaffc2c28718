// Copies a block whose source and target run along different axes, with register tiles. Each side
// of the transpose may be several axes (copy_plan.hpp), and then a table finds its rows. A strip
// of a tile's columns follows the source's runs to their end:
//
//     source    col 0  ---------------->        target    row 0  0 1 2 3 | the next strip
//               col 1  ---------------->                  row 1  0 1 2 3 |
//               ...                                       ...
//
// The last tile of a side moves inwards, so ragged edges run at full speed. A side of a few dense
// planes is interleaved, by a tile as wide as that side.
#pragma once

#include "cpu/copy_plan.hpp"
#include "cpu/prefetcher.hpp"
#include "cpu/shuffles.hpp"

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
    return {first + bytes + (IsListed ? 0 : i * pitch), offsets + (IsListed ? i : 0), pitch};
  }
};

template <int Cell>
class TileCopy {
 public:
  BX_INLINE bool prepare(const CopyPlan& plan, const CopyShape& shape, int size) {
    const int first_row_axis = plan.cell_rank + plan.col_rank;
    const int end = first_row_axis + plan.row_rank;
    plan_ = &plan;
    cell_ = int(size * shape.volume(0, plan.cell_rank));
    cols_ = shape.volume(plan.cell_rank, first_row_axis);
    rows_ = (shape.volume(first_row_axis, end) - 1) * plan.gap + 1;
    is_listed_ = plan.row_rank > 1 || plan.col_rank > 1 || plan.gap > 1;
    if (!choose_tile() || (is_listed_ && rows_ + cols_ > kTileTableLength)) return false;

    matrices_.cover_from(shape, end);
    // Rows are taken in the order of their addresses.
    const auto row_axis = [&](int i) {
      const CopyAxis& axis = shape.axes[first_row_axis + i];
      if (axis.stride[kFrom] > 0) return axis;
      for (const int o : {kTo, kFrom}) matrices_.offset[o] += (axis.extent - 1) * axis.stride[o];
      return CopyAxis{axis.extent, {-axis.stride[kTo], -axis.stride[kFrom]}};
    };
    col_pitch_ = shape.axes[plan.cell_rank].stride[kFrom];
    row_pitch_ = is_listed_ ? 0 : row_axis(0).stride[kTo];
    if (!is_listed_) return true;
    list(table_, plan.col_rank, kFrom, [&](int i) { return shape.axes[plan.cell_rank + i]; });
    i64* row_offsets = table_ + cols_;
    list(row_offsets, plan.row_rank, kTo, row_axis);
    // The source's gaps are transposed too, into the row that follows, which then overwrites them.
    for (i64 row = rows_ - 1; plan.gap > 1 && row > 0; --row)
      row_offsets[row] = row_offsets[ceil_div(row, plan.gap)];
    return true;
  }

  BX_INLINE void copy(const char* from, char* to, Prefetcher& prefetcher) {
    with_cell<Cell, 1, 2, 3, 4, 8, 16>(cell_, [&]<int Size> {
      if (plan_->method == CopyMethod::interleaved) return interleave<Size>(from, to, prefetcher);
      with_value<TileKind::line, TileKind::wide, TileKind::square, TileKind::half, TileKind::pixel>(
          kind_, [&]<TileKind Kind> {
            if constexpr (tile_shape(kRegisters, Size, Kind).rows > 0) {
              with_value<false, true>(is_listed_, [&]<bool IsListed> {
                (rows_ * Size <= kLineBytes)
                    ? copy_thin<Tile<Size, Kind>, IsListed>(from, to, prefetcher)
                    : copy_strips<Tile<Size, Kind>, IsListed>(from, to, prefetcher);
              });
            }
          });
    });
  }

 private:
  static constexpr int kMostCols = 64;
  static constexpr int kSpreadBytes = 256;  // of each column

  // A block at an edge may need a smaller tile than the plan's, or have room for none.
  BX_INLINE bool choose_tile() {
    if (plan_->method == CopyMethod::interleaved) return max(rows_, cols_) >= kRegisters.records(1);
    for (kind_ = plan_->tile;; kind_ = TileKind(int(kind_) + 1)) {
      const TileShape tile = tile_shape(kRegisters, cell_, kind_);
      if (tile.rows > 0 && rows_ >= tile.rows && cols_ >= tile.cols) return true;
      if (kind_ >= TileKind::half) return false;
    }
  }

  // Tries each number of planes in turn, until it is the short side's.
  template <int Size, int Planes = 2>
  BX_INLINE void interleave(const char* from, char* to, Prefetcher& prefetcher) {
    if constexpr (Planes <= most_planes(Size) && Size != 3) {
      if (rows_ == Planes)
        return copy_thin<RecordTile<Size, Planes, true>, false, Planes>(from, to, prefetcher);
      if (cols_ == Planes)
        return copy_thin<RecordTile<Size, Planes, false>, false, Planes, true>(from, to,
                                                                               prefetcher);
      interleave<Size, Planes + 1>(from, to, prefetcher);
    }
  }

  BX_INLINE static void list(i64* offsets, int rank, int operand, auto axis_at) {
    offsets[0] = 0;
    i64 length = 1;
    for (int i = 0; i < rank; ++i) {
      const CopyAxis axis = axis_at(i);
      for (i64 at = length; at < length * axis.extent; ++at)
        offsets[at] = offsets[at - length] + axis.stride[operand];
      length *= axis.extent;
    }
  }

  template <bool IsListed>
  BX_INLINE Places<const char, IsListed> col_places(const char* from) const {
    return {from + matrices_.offset[kFrom], table_, col_pitch_};
  }

  template <bool IsListed>
  BX_INLINE Places<char, IsListed> row_places(char* to) const {
    return {to + matrices_.offset[kTo], table_ + (IsListed ? cols_ : 0), row_pitch_};
  }

  template <class Tile, bool IsListed>
  [[gnu::noinline]] void copy_strips(const char* from, char* to, Prefetcher& prefetcher) {
    constexpr int kSize = Tile::kSize;
    constexpr int kCols = Tile::kCols;
    // One more strip buys stores that never straddle two lines.
    constexpr i64 kWidth = kCols * kSize;
    const bool aligns = !IsListed && kSize != 3 && cols_ >= 16 * kCols && row_pitch_ % kWidth == 0;
    const i64 first_col =
        aligns ? -i64(reinterpret_cast<u64>(to + matrices_.offset[kTo]) % kWidth) / kSize : 0;
    do {
      for (i64 next = first_col; next < cols_; next += kCols) {
        const i64 col = min(max<i64>(next, 0), cols_ - kCols);
        const auto source = col_places<IsListed>(from).from(col);
        const auto target = row_places<IsListed>(to).from(0, col * kSize);
        if constexpr (can_spread_columns(kSize, kCols)) {
          if (plan_->spreads_columns) {
            copy_spread_strip<Tile>(source, target, prefetcher);
            continue;
          }
        }
        copy_strip<Tile>(source, target, rows_, prefetcher);
      }
    } while (matrices_.advance());
  }

  // A tile takes only part of each column's line, and columns that alias cache sets push out
  // the rest before the next tile comes for it. So a few whole lines of each are put side by side
  // first.
  template <class Tile>
  BX_INLINE void copy_spread_strip(auto source, auto target, Prefetcher& prefetcher) {
    char* const spread = spread_ + bytes_to_boundary(spread_, kLineBytes);
    const i64 count = min<i64>(kSpreadBytes / Tile::kSize, rows_);
    for (i64 next = 0; next < rows_; next += count) {
      const i64 row = min(next, rows_ - count);
#pragma GCC unroll 1
      for (i64 col = 0; col < Tile::kCols; ++col)
        copy_bytes(spread + col * kSpreadBytes, source(col) + row * Tile::kSize,
                   count * Tile::kSize);
      copy_strip<Tile>(Places<const char, false>{spread, table_, kSpreadBytes}, target.from(row),
                       count, prefetcher);
    }
  }

  template <class Tile>
  [[gnu::noinline]] void copy_strip(auto source, auto target, i64 rows,
                                    Prefetcher& prefetcher) const {
    constexpr int kRowBytes = Tile::kCols * Tile::kSize;
    constexpr int kBurst = max<int>(kBurstBytes / (kRowBytes * Tile::kRows), 1) * Tile::kRows;
    const i64 row_bytes = plan_->gap == 1 ? kRowBytes : kRowBytes / plan_->gap;
    const i64 last = rows - Tile::kRows;
    for (i64 next = 0; next < rows;) {
      const i64 end = min(next + kBurst, rows);
      prefetcher.advance((end - next) * row_bytes);
#pragma GCC unroll 1
      for (; next < end; next += Tile::kRows) {
        const i64 row = min(next, last);
        Tile::copy(source.from(0, row * Tile::kSize), target.from(row));
      }
    }
  }

  // Where one side is a tile or two, starting strips would take most of the time. So the inner loop
  // follows the other side: the columns, unless the matrices are `Tall`. A nonzero `Width` is the
  // short side's length.
  template <class Tile, bool IsListed, int Width = 0, bool Tall = false>
  [[gnu::noinline]] void copy_thin(const char* from, char* to, Prefetcher& prefetcher) {
    constexpr int kAlong = Tall ? Tile::kRows : Tile::kCols;
    constexpr int kAcross = Tall ? Tile::kCols : Tile::kRows;
    const i64 length = Tall ? rows_ : cols_;
    const i64 width = Width > 0 ? Width : Tall ? cols_ : rows_;
    const i64 bytes_across = ceil_div(width, plan_->gap) * Tile::kSize;
    const i64 burst = round_up(burst_of(bytes_across), kAlong);
    do {
      const auto source = col_places<IsListed>(from);
      const auto target = row_places<IsListed>(to);
      for (i64 first = 0; first < length; first += burst) {
        const i64 end = min(first + burst, length);
        prefetcher.advance((end - first) * bytes_across);
        for (i64 across = 0; across < width; across += kAcross) {
          for (i64 along = first; along < end; along += kAlong) {
            i64 row = min(across, width - kAcross), col = min(along, length - kAlong);
            if constexpr (Tall) std::swap(row, col);
            Tile::copy(source.from(col, row * Tile::kSize), target.from(row, col * Tile::kSize));
          }
        }
      }
    } while (matrices_.advance());
  }

  const CopyPlan* plan_;
  i64 rows_;  // with the source's gaps
  i64 cols_;
  i64 row_pitch_;
  i64 col_pitch_;
  int cell_;
  TileKind kind_;
  bool is_listed_;
  LoopNest<2> matrices_;
  i64 table_[kTileTableLength];  // the columns' offsets in the source, then the rows' in the target
  // Aligned by hand. In an over-aligned object, Intel's CPU runtime 2025.3 vectorises short loops
  // over the other members with aligned stores that fault.
  char spread_[kMostCols * kSpreadBytes + kLineBytes];
};

}  // namespace bx::BX_TARGET

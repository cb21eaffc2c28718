// Copies any block, a cell at a time: an element, or a run that the source and the target share.
#pragma once

#include "cpu/lookahead.hpp"

namespace bx::BX_TARGET {

class CellCopy {
 public:
  BX_INLINE i64 estimate(const Shape& shape, int size, bool follows_source) {
    first_ = int(shape.rank > 0 && shape.axes[0].x == size && shape.axes[0].out == size);
    cell_ = first_ == 1 ? size * shape.axes[0].extent : size;
    if (follows_source && (shape.rank == 0 || shape.axes[0].x != 0)) {
      shape.order_by_x(order_);
    } else {
      for (int i = 0; i < shape.rank; ++i) order_[i] = u8(i);
    }
    // The inner loop is the first that is not only a few cells long.
    inner_ = {1, 0, 0, 0};
    inner_axis_ = -1;
    i64 cells = 1;
    for (int i = 0; i < shape.rank; ++i) {
      if (order_[i] < first_) continue;
      const Axis& axis = shape.axes[order_[i]];
      cells *= axis.extent;
      if (inner_axis_ < 0 || (is_short(inner_) && axis.extent > inner_.extent)) {
        inner_ = axis;
        inner_axis_ = order_[i];
      }
    }
    const bool is_one_move = cell_ <= 16 && (cell_ & (cell_ - 1)) == 0;
    const bool repeats = is_one_move && inner_.x == 0 && inner_.out == cell_ && !is_short(inner_) &&
                         inner_.extent * cell_ >= kVectorBytes;
    const i64 cycles = repeats       ? cells * cell_ / kVectorBytes
                       : is_one_move ? 3 * cells / 2
                                     : cells * (4 + cell_ / kVectorBytes);
    return cycles +
           shape.count_without(u64(first_) | (inner_axis_ < 0 ? 0 : 1ULL << inner_axis_)) * 16;
  }

  BX_INLINE void prepare(const Shape& shape) {
    outer_.clear();
    for (int i = 0; i < shape.rank; ++i) {
      if (order_[i] >= first_ && order_[i] != inner_axis_) outer_.add(shape.axes[order_[i]]);
    }
  }

  BX_INLINE static int streams() { return 1; }

  BX_INLINE void copy(const char* from, char* to, CopyAheads ahead) {
    switch (cell_) {
      case 1:
        return copy_cells<1>(from, to, ahead);
      case 2:
        return copy_cells<2>(from, to, ahead);
      case 4:
        return copy_cells<4>(from, to, ahead);
      case 8:
        return copy_cells<8>(from, to, ahead);
      case 16:
        return copy_cells<16>(from, to, ahead);
      default:
        return copy_cells<0>(from, to, ahead);
    }
  }

 private:
  static constexpr i64 kBurstBytes = 512;

  BX_INLINE bool is_short(const Axis& axis) const {
    return axis.extent < 8 && axis.extent * cell_ < 4 * kLineBytes;
  }

  // A `Cell` of 0 stands for any width.
  template <int Cell>
  [[gnu::noinline]] void copy_cells(const char* from, char* to, CopyAheads ahead) {
    const i64 cell = Cell > 0 ? Cell : cell_;
    const i64 burst = ceil_div(kBurstBytes, cell);
    const Axis inner = inner_;
    do {
      const char* source = from + outer_.x;
      char* target = to + outer_.out;
      for (i64 left = inner.extent; left > 0; left -= burst) {
        const i64 count = min(burst, left);
        ahead.advance(count * cell);
        if (Cell > 0 && inner.x == 0 && inner.out == Cell) {
          repeat<max(Cell, 1)>(source, target, count * Cell);
          target += count * Cell;
          continue;
        }
#pragma GCC unroll 2
        for (i64 i = 0; i < count; ++i, source += inner.x, target += inner.out) {
          if constexpr (Cell == 0) {
            copy_bytes(target, source, cell);
          } else {
            __builtin_memcpy(target, source, Cell);
          }
        }
      }
    } while (outer_.advance());
  }

  // A broadcast element.
  template <int Cell>
  BX_INLINE static void repeat(const char* from, char* to, i64 bytes) {
    using Word = std::conditional_t<
        Cell == 1, u8, std::conditional_t<Cell == 2, u16, std::conditional_t<Cell == 4, u32, u64>>>;
    constexpr int kWidth = min<int>(kVectorBytes, kMaxVectorLength * sizeof(Word));
    if (Cell > 8 || bytes < kWidth) {
      for (i64 at = 0; at < bytes; at += Cell) __builtin_memcpy(to + at, from, Cell);
      return;
    }
    const auto copies = Vector<Word, kWidth>{} + load<Word>(from);
    for (i64 at = 0; at < bytes - kWidth; at += kWidth) store(to + at, copies);
    store(to + bytes - kWidth, copies);
  }

  i64 cell_;
  Axis inner_;
  int first_;  // the first axis that is not in the cell
  int inner_axis_;
  u8 order_[kBlockRank];
  Nest outer_;
};

}  // namespace bx::BX_TARGET

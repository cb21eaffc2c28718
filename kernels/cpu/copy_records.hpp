// Copies between records of a few elements and as many planes: pixels, channels, complex parts. One
// side is too short for a register tile, but the records lie end to end, so riffles still serve.
#pragma once

#include "cpu/lookahead.hpp"
#include "cpu/shuffles.hpp"
#include "plan/sides.hpp"

namespace bx::BX_TARGET {

template <int Cell>
class RecordCopy {
 public:
  BX_INLINE i64 estimate(const Shape& shape, const Sides& sides) {
    const i64 size = sides.cell;
    if (size > 4 || size == 3 || (Cell != kAnyCell && size != Cell) || sides.rows.rank == 0 ||
        sides.cols.rank == 0)
      return kImpossible;
    const int row_axis = sides.rows.axes[0];
    const int col_axis = sides.cols.axes[0];
    const Axis& rows = shape.axes[row_axis];
    const Axis& cols = shape.axes[col_axis];
    if (rows.x != size || cols.out != size) return kImpossible;
    splits_ = rows.extent < cols.extent;
    planes_ = splits_ ? rows : cols;
    records_ = splits_ ? cols : rows;
    size_ = int(size);
    taken_ = 1ULL << row_axis | 1ULL << col_axis | u64(row_axis != 0 && col_axis != 0);
    const i64 record_bytes = planes_.extent * size;
    if (record_bytes >= kLaneBytes || (splits_ ? records_.x : records_.out) != record_bytes ||
        records_.extent < kRecords<1>) {
      return kImpossible;
    }
    const i64 matrices = shape.count_without(taken_);
    return matrices * (40 + (records_.extent + kRecords<1> / 2) * record_bytes * 5 / kLineBytes);
  }

  BX_INLINE void prepare(const Shape& shape) { matrices_.cover_without(shape, taken_); }

  BX_INLINE int streams() const { return splits_ ? 1 : int(planes_.extent); }

  [[gnu::noinline]] void copy(const char* from, char* to, CopyAheads ahead) {
    const i64 record_bytes = planes_.extent * size_;
    const i64 burst = 1024 >> (63 - __builtin_clzll(record_bytes));
    do {
      for (i64 at = 0, count = 0; at < records_.extent; at += count) {
        count = records_.extent - at < 2 * burst ? records_.extent - at : burst;
        const char* source = from + matrices_.x + at * records_.x;
        char* target = to + matrices_.out + at * records_.out;
        ahead.advance(count * record_bytes);
        with_cell<Cell, 1, 2, 4>(size_,
                                 [&]<int Size> { copy_planes<Size>(source, target, count); });
      }
    } while (matrices_.advance());
  }

 private:
  // `Planes` counts up to their number.
  template <int Size, int Planes = 2>
  BX_INLINE void copy_planes(const char* from, char* to, i64 count) const {
    if constexpr (Planes < kSide<Size>) {
      if (Planes != planes_.extent) return copy_planes<Size, Planes + 1>(from, to, count);
      splits_ ? copy_records<Size, Planes, true>(from, to, planes_.out, count)
              : copy_records<Size, Planes, false>(from, to, planes_.x, count);
    }
  }

  template <int Size, int Planes, bool Splits>
  [[gnu::noinline]] static void copy_records(const char* from, char* to, i64 pitch, i64 count) {
    const i64 last = (count - kRecords<Size>)*Size;
    for (i64 at = 0;; at = min(at + kRecords<Size> * Size, last)) {
      if constexpr (Splits) {
        split_records<Size, Planes>(from + at * Planes, to + at, pitch);
      } else {
        join_records<Size, Planes>(from + at, pitch, to + at * Planes);
      }
      if (at == last) return;
    }
  }

  Axis planes_;
  Axis records_;
  u64 taken_;
  int size_;
  bool splits_;
  Nest matrices_;
};

}  // namespace bx::BX_TARGET

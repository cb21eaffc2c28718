// Copies between records of a few elements and as many planes: pixels, channels, complex parts. One
// side is too short for a register tile, but the records lie end to end, so interleaving still
// serves.
#pragma once

#include "cpu/copy_plan.hpp"
#include "cpu/prefetcher.hpp"
#include "cpu/shuffles.hpp"

namespace bx::BX_TARGET {

template <int Cell>
class InterleavedCopy {
 public:
  BX_INLINE bool prepare(const CopyPlan& plan, const CopyShape& shape, int size) {
    const CopyAxis& cols = shape.axes[plan.cell_rank];
    const CopyAxis& rows = shape.axes[plan.cell_rank + 1];
    size_ = int(size * shape.volume(0, plan.cell_rank));
    splits_ = rows.extent < cols.extent;
    planes_ = splits_ ? rows : cols;
    records_ = splits_ ? cols : rows;
    matrices_.cover_from(shape, plan.cell_rank + 2);
    return records_.extent >= kRegisters.records(1);
  }

  BX_INLINE int streams() const { return splits_ ? 1 : int(planes_.extent); }

  [[gnu::noinline]] void copy(const char* from, char* to, CopyPrefetchers prefetchers) {
    const i64 record_bytes = planes_.extent * size_;
    const i64 burst = 1024 >> (63 - __builtin_clzll(record_bytes));
    do {
      for (i64 at = 0, count = 0; at < records_.extent; at += count) {
        count = records_.extent - at < 2 * burst ? records_.extent - at : burst;
        const char* source = from + matrices_.offset[kFrom] + at * records_.stride[kFrom];
        char* target = to + matrices_.offset[kTo] + at * records_.stride[kTo];
        prefetchers.advance(count * record_bytes);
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
      splits_ ? copy_records<Size, Planes, true>(from, to, planes_.stride[kTo], count)
              : copy_records<Size, Planes, false>(from, to, planes_.stride[kFrom], count);
    }
  }

  template <int Size, int Planes, bool Splits>
  [[gnu::noinline]] static void copy_records(const char* from, char* to, i64 pitch, i64 count) {
    constexpr int kRecords = kRegisters.records(Size);
    assert(count >= kRecords);
    const i64 last = (count - kRecords) * Size;
    for (i64 at = 0;; at = min(at + kRecords * Size, last)) {
      if constexpr (Splits) {
        split_records<Size, Planes>(from + at * Planes, to + at, pitch);
      } else {
        join_records<Size, Planes>([&](int plane) { return from + at + plane * pitch; },
                                   to + at * Planes);
      }
      if (at == last) return;
    }
  }

  CopyAxis planes_;
  CopyAxis records_;
  int size_;
  bool splits_;
  LoopNest<2> matrices_;
};

}  // namespace bx::BX_TARGET

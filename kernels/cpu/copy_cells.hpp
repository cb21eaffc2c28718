// Copies a block along one inner axis, in small pieces that are all alike:
//
//     cells          an element, or a run that the source and the target share; any block will do
//     broadcast      one cell as a whole run: a scale for each group, or grey as several channels
//     interleaved    a record of a few cells, to or from as many planes: pixels, complex parts
#pragma once

#include "cpu/copy_plan.hpp"
#include "cpu/prefetcher.hpp"
#include "cpu/shuffles.hpp"

namespace bx::BX_TARGET {

template <int Cell>
class CellCopy {
 public:
  // A block at an edge may be too thin for the plan's method, and then moves cell by cell.
  BX_INLINE void prepare(const CopyPlan& plan, const CopyShape& shape, int size) {
    cell_ = size * shape.volume(0, plan.cell_rank);
    piece_ = shape.axis(plan.cell_rank);
    inner_ = shape.axis(plan.cell_rank + 1);
    broadcasts_ = plan.method == CopyMethod::broadcast && piece_.extent * cell_ >= kVectorBytes;
    interleaves_ = plan.method == CopyMethod::interleaved && inner_.extent >= kRegisters.records(1);
    const bool has_pieces = broadcasts_ || interleaves_;
    if (!has_pieces) inner_ = piece_, piece_ = {1, {}};  // a piece is then one cell
    outer_.cover_from(shape, plan.cell_rank + 1 + int(has_pieces));
  }

  BX_INLINE void copy(const char* from, char* to, Prefetcher& prefetcher) {
    if (interleaves_) {
      return with_cell<Cell, 1, 2, 4>(cell_,
                                      [&]<int Size> { interleave<Size>(from, to, prefetcher); });
    }
    const i64 cell = cell_;
    if (broadcasts_) {
      const i64 last = piece_.extent * cell - kVectorBytes;
      return for_each_piece(from, to, prefetcher, [=](const char* source, char* target) {
        const Words copies = repeated(source, int(cell));
        for (i64 at = 0; at < last; at += kVectorBytes) store(target + at, copies);
        store(target + last, copies);
      });
    }
    const bool is_done = with_value<1, 2, 4, 8, 16>(cell, [&]<int Size> {
      for_each_piece(from, to, prefetcher, [](const char* source, char* target) {
        __builtin_memcpy(target, source, Size);
      });
    });
    if (is_done) return;
    for_each_piece(from, to, prefetcher,
                   [=](const char* source, char* target) { copy_bytes(target, source, cell); });
  }

 private:
  // Calls copy(source, target, count) for at least `least` pieces at a time.
  [[gnu::noinline]] void for_each_burst(const char* from, char* to, Prefetcher& prefetcher,
                                        i64 least, auto copy) {
    const i64 bytes = piece_.extent * cell_;
    const i64 burst = max(burst_of(bytes), least);
    const CopyAxis inner = inner_;
    do {
      for (i64 at = 0, count = 0; at < inner.extent; at += count) {
        count = inner.extent - at < burst + least ? inner.extent - at : burst;
        prefetcher.advance(count * bytes);
        copy(from + outer_.offset[kFrom] + at * inner.stride[kFrom],
             to + outer_.offset[kTo] + at * inner.stride[kTo], count);
      }
    } while (outer_.advance());
  }

  BX_INLINE void for_each_piece(const char* from, char* to, Prefetcher& prefetcher, auto copy) {
    const CopyAxis inner = inner_;
    for_each_burst(from, to, prefetcher, 1, [=](const char* source, char* target, i64 count) {
#pragma GCC unroll 2
      for (; count > 0; --count, source += inner.stride[kFrom], target += inner.stride[kTo])
        copy(source, target);
    });
  }

  template <int Size, int Planes, bool Splits>
  BX_INLINE void copy_planes(const char* from, char* to, Prefetcher& prefetcher) {
    constexpr int kRecords = kRegisters.records(Size);
    const i64 pitch = piece_.stride[Splits ? kTo : kFrom];
    for_each_burst(from, to, prefetcher, kRecords,
                   [=](const char* source, char* target, i64 count) BX_INLINED {
                     for (i64 next = 0; next < count; next += kRecords) {
                       const i64 at = min(next, count - kRecords) * Size;
                       if constexpr (Splits) {
                         copy_records<Size, Planes, true>(
                             [=](int i) { return target + at + i * pitch; }, source + at * Planes);
                       } else {
                         copy_records<Size, Planes, false>(
                             [=](int i) { return source + at + i * pitch; }, target + at * Planes);
                       }
                     }
                   });
  }

  // `Planes` counts up to their number.
  template <int Size, int Planes = 2>
  BX_INLINE void interleave(const char* from, char* to, Prefetcher& prefetcher) {
    if constexpr (Planes < kSide<Size>) {
      if (Planes != piece_.extent) return interleave<Size, Planes + 1>(from, to, prefetcher);
      piece_.stride[kFrom] == Size ? copy_planes<Size, Planes, true>(from, to, prefetcher)
                                   : copy_planes<Size, Planes, false>(from, to, prefetcher);
    }
  }

  i64 cell_;
  bool broadcasts_;
  bool interleaves_;
  CopyAxis piece_;  // its cells
  CopyAxis inner_;
  LoopNest<2> outer_;
};

}  // namespace bx::BX_TARGET

// Copies any block, a cell at a time: an element, or a run that the source and the target share. A
// broadcast writes each cell as a whole run: a scale for each group, or grey as several channels.
#pragma once

#include "cpu/copy_plan.hpp"
#include "cpu/prefetcher.hpp"

namespace bx::BX_TARGET {

class CellCopy {
 public:
  // A block at an edge may be too thin for a broadcast.
  BX_INLINE void prepare(const CopyPlan& plan, const CopyShape& shape, int size) {
    cell_ = size * shape.volume(0, plan.cell_rank);
    const i64 run = cell_ * shape.axis(plan.cell_rank).extent;
    const bool broadcasts = plan.method == CopyMethod::broadcast && run >= kVectorBytes;
    written_ = broadcasts ? run : cell_;
    inner_ = shape.axis(plan.cell_rank + int(broadcasts));
    outer_.cover_from(shape, plan.cell_rank + int(broadcasts) + 1);
  }

  BX_INLINE void copy(const char* from, char* to, Prefetcher& prefetcher) {
    const i64 cell = cell_;
    if (written_ > cell) {
      const i64 last = written_ - kVectorBytes;
      return for_each_cell(from, to, prefetcher, [=](const char* source, char* target) {
        const Words copies = repeated(source, int(cell));
        for (i64 at = 0; at < last; at += kVectorBytes) store(target + at, copies);
        store(target + last, copies);
      });
    }
    const bool is_done = with_value<1, 2, 4, 8, 16>(cell, [&]<int Size> {
      for_each_cell(from, to, prefetcher, [](const char* source, char* target) {
        __builtin_memcpy(target, source, Size);
      });
    });
    if (is_done) return;
    for_each_cell(from, to, prefetcher,
                  [=](const char* source, char* target) { copy_bytes(target, source, cell); });
  }

 private:
  [[gnu::noinline]] void for_each_cell(const char* from, char* to, Prefetcher& prefetcher,
                                       auto copy) {
    const i64 burst = burst_of(written_);
    const CopyAxis inner = inner_;
    do {
      // As numbers, since the last step leaves the arrays.
      auto source = reinterpret_cast<u64>(from + outer_.offset[kFrom]);
      auto target = reinterpret_cast<u64>(to + outer_.offset[kTo]);
      for (i64 left = inner.extent; left > 0; left -= burst) {
        prefetcher.advance(min(left, burst) * written_);
#pragma GCC unroll 2
        for (i64 count = min(left, burst); count > 0; --count) {
          copy(reinterpret_cast<const char*>(source), reinterpret_cast<char*>(target));
          source += inner.stride[kFrom], target += inner.stride[kTo];
        }
      }
    } while (outer_.advance());
  }

  i64 cell_;
  i64 written_;  // for each cell
  CopyAxis inner_;
  LoopNest<2> outer_;
};

}  // namespace bx::BX_TARGET

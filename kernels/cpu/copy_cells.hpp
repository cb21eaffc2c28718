// Copies any block, a cell at a time: an element, or a run that the source and the target share.
#pragma once

#include "cpu/copy_plan.hpp"
#include "cpu/prefetcher.hpp"

namespace bx::BX_TARGET {

class CellCopy {
 public:
  BX_INLINE bool prepare(const CopyPlan& plan, const CopyShape& shape, int size) {
    cell_ = size * shape.volume(0, plan.cell_rank);
    inner_ = plan.cell_rank < shape.rank ? shape.axes[plan.cell_rank] : CopyAxis{1, {}};
    outer_.cover_from(shape, plan.cell_rank + 1);
    return true;
  }

  BX_INLINE static int streams() { return 1; }

  BX_INLINE void copy(const char* from, char* to, CopyPrefetchers prefetchers) {
    switch (cell_) {
      case 1:
        return copy_cells<1>(from, to, prefetchers);
      case 2:
        return copy_cells<2>(from, to, prefetchers);
      case 4:
        return copy_cells<4>(from, to, prefetchers);
      case 8:
        return copy_cells<8>(from, to, prefetchers);
      case 16:
        return copy_cells<16>(from, to, prefetchers);
      default:
        return copy_cells<0>(from, to, prefetchers);
    }
  }

 private:
  // A `Cell` of 0 stands for any width.
  template <int Cell>
  [[gnu::noinline]] void copy_cells(const char* from, char* to, CopyPrefetchers prefetchers) {
    const i64 cell = Cell > 0 ? Cell : cell_;
    const i64 burst = ceil_div(kBurstBytes, cell);
    const CopyAxis inner = inner_;
    do {
      const char* source = from + outer_.offset[kFrom];
      char* target = to + outer_.offset[kTo];
      for (i64 left = inner.extent; left > 0; left -= burst) {
        const i64 count = min(burst, left);
        prefetchers.advance(count * cell);
#pragma GCC unroll 2
        for (i64 i = 0; i < count;
             ++i, source += inner.stride[kFrom], target += inner.stride[kTo]) {
          if constexpr (Cell == 0) {
            copy_bytes(target, source, cell);
          } else {
            __builtin_memcpy(target, source, Cell);
          }
        }
      }
    } while (outer_.advance());
  }

  i64 cell_;
  CopyAxis inner_;
  LoopNest<2> outer_;
};

}  // namespace bx::BX_TARGET

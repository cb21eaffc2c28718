// Brings a block's terms into row order, and meanwhile asks memory for the next block's.
#pragma once

#include "cpu/arithmetic.hpp"
#include "cpu/copy_block.hpp"
#include "cpu/walk.hpp"

namespace bx::BX_TARGET {

// The terms of a block, each contiguous along its rows.
struct Sources {
  View x;
  View y;
  bool any_in_place;
};

BX_INLINE View stage_view(char* stage, const Tiling& tiling, const Block& block, int size) {
  return {stage, block.extent.rows * tiling.pitch, tiling.pitch, size};
}

// A term that is in row order already is read where it lies. Others go to one of the two stages.
template <Type T, int Size>
BX_INLINE Sources load_sources(const KernelArgs& args, const Tiling& tiling, const Terms<T>& terms,
                               const Block& block, char* stages) {
  bool any_in_place = false;
  const auto load_term = [&](bool is_y, char* stage) {
    const View term = block.term(args, is_y);
    const bool has_gaps = tiling.packed && term.row_stride != tiling.pitch;
    if (term.col_stride == Size && !has_gaps) {
      any_in_place = true;
      return term;
    }
    const View staged = stage_view(stage, tiling, block, Size);
    copy_block<Size>(term, staged, block.extent, tiling.is_small);
    return staged;
  };
  const View x =
      terms.count > 0 ? load_term(terms.starts_with_y, stages) : View{stages, 0, 0, Size};
  const View y = terms.count > 1 ? load_term(true, stages + kStageBytes) : x;
  return {x, y, any_in_place};
}

// A term that is read where it lies keeps memory busy while the block is written. If there is none,
// that time goes to the next block. So it does in a swap, whose blocks are in the cache by then.
template <Type T>
BX_INLINE Prefetcher look_ahead(const KernelArgs& args, const Tiling& tiling, const Terms<T>& terms,
                                const Sources& sources, const Block& block, const Block& next) {
  if (!tiling.prefetches) return {};
  const bool has_time =
      terms.count > 0 && (tiling.swaps || !sources.any_in_place) && !next.is_empty();
  return {sources.x, sources.y, block.extent.cols * args.size,
          has_time ? RunCursor::over(next.term(args, terms.starts_with_y), next.extent, args.size)
                   : RunCursor()};
}

}  // namespace bx::BX_TARGET

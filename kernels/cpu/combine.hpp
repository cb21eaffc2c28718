// out = alpha*x + beta*y, for every kernel kind but `panels`. One thread runs a task, block by
// block:
//
//     term --copy_block--> stage --write_block--> out
//          (register tiles)  (cache)   (arithmetic, whole lines, prefetch of the next block)
//
// The first step knows only the element size and the second only the arithmetic, so a new layout
// and a new dtype never multiply. The linear kernel skips the first step.
#pragma once

#include "cpu/write_block.hpp"

namespace bx::BX_TARGET {

template <Type T, int Size>
class Combiner {
 public:
  BX_INLINE Combiner(const KernelArgs& args, const Tiling& tiling, char* stages)
      : args_(args), tiling_(tiling), terms_(args), stages_(stages) {}

  BX_INLINE void run(i64 task) const {
    Walk walk(args_, tiling_, Task(args_, tiling_, task));
    for (Block block = walk.next(); !block.is_empty();) {
      const Block next = walk.next();
      if (tiling_.swaps) {
        swap_blocks(block, next);
      } else if (tiling_.skips_stage) {
        copy_block<Size>(block.term(args_, false), out(block), block.extent, tiling_.is_small);
      } else if (!scale_in_registers(block)) {
        write(block, load(block, stages_), stages_, next);
      }
      block = next;
    }
    if (tiling_.streams) fence_streams();
  }

 private:
  BX_INLINE View out(const Block& block) const { return block.view(args_.out, block.origins.out); }

  BX_INLINE Sources load(const Block& block, char* stages) const {
    return load_sources<T, Size>(args_, tiling_, terms_, block, stages);
  }

  // For a small real matrix the stage would double the time, and a factor is one instruction.
  BX_INLINE bool scale_in_registers(const Block& block) const {
    if constexpr (T == Type::f32 || T == Type::f64) {
      const View x = block.term(args_, false);
      if (tiling_.is_small && args_.terms == 1 && terms_.count == 1 && !terms_.is_move &&
          args_.x.access == Access::across && args_.out.access == Access::along &&
          fits<LineTile<Size>>(block.extent)) {
        copy_tiles<LineTile<Size>>(x, out(block), block.extent, 0, terms_.factor[0].real);
        return true;
      }
    }
    return false;
  }

  // In place, a block and its mirror image need each other: both are read before either is written.
  BX_INLINE void swap_blocks(const Block& block, const Block& next) const {
    const Sources sources = load(block, stages_);
    if (block.row != block.col) {
      char* stages = stages_ + 2 * kStageBytes;
      write(block.mirrored(), load(block.mirrored(), stages), stages, next.mirrored());
    }
    write(block, sources, stages_, next);
  }

  void write(const Block& block, const Sources& sources, char* stage, const Block& next) const {
    // An output with gaps is computed in the stage, and scattered from there.
    const bool has_gaps = args_.out.access != Access::along;
    const View target = has_gaps ? stage_view(stage, tiling_, block, Size) : out(block);
    const auto apply = [&](const auto& operation) {
      write_block(operation, target, sources, block, tiling_.streams,
                  look_ahead(args_, tiling_, terms_, sources, block, next));
    };
    if (terms_.count == 0) {
      apply(Fill{});
    } else if (terms_.is_move) {
      apply(Move(Size, Size >= 8 && terms_.conjugate[0]));
    } else if constexpr (T != Type::bits) {
      terms_.count == 1 ? apply(terms_.template sum<1>()) : apply(terms_.template sum<2>());
    }
    if (has_gaps) copy_block<Size>(target, out(block), block.extent, true);
  }

  const KernelArgs& args_;
  const Tiling& tiling_;
  Terms<T> terms_;
  char* stages_;
};

}  // namespace bx::BX_TARGET

// out = alpha*x + beta*y, for Kernel::boxes and swap. One thread runs a task, block by block:
//
//     input --Copier--> stage --Evaluator--> out
//         (registers)  (cache)  (widen, scale, add and narrow, a line at a time)
//
// The first step knows only the element size and the second only the types, so a new layout and a
// new dtype never multiply. An input that is in the output's order skips the first step, and a
// plain move within the cache skips the second.
#pragma once

#include "cpu/block_cursor.hpp"

namespace bx::BX_TARGET {

// Goes through a block, and has an operation store or stream its runs.
class Writer {
 public:
  [[gnu::noinline]] void write(auto& operation, const auto& cursor, const Tiling& tiling, int size,
                               Carry& carry) {
    const Block& block = cursor.block();
    if (std::exchange(edges_, block.edges) != block.edges) {
      Shape<kOperands> shape;
      for (int i = 0; i < tiling.block_rank; ++i) shape.add(cursor.axis(i));
      const int run_rank = int(shape.axis(0).stride[kOut] == size);
      length_ = shape.volume(0, run_rank);
      // A call should take many runs. But those that lie end to end stay together, for the carry.
      for (int i = run_rank + 1; i < shape.rank; ++i) {
        Axis& inner = shape.axes[run_rank];
        if (inner.extent < min<i64>(shape.axes[i].extent, 8) &&
            inner.stride[kOut] != length_ * size)
          std::swap(inner, shape.axes[i]);
      }
      runs_ = shape.axis(run_rank);
      outer_.cover_from(shape, run_rank + 1);
    }
    if (block.place == 0) carry.start_band();
    const Pointers first = cursor.first();
    do {
      Pointers run = first;
      run.move(outer_.offset);
      operation(run, runs_, length_,
                {run.at[kOut], runs_.stride[kOut], runs_.extent, cursor.prefetcher(),
                 tiling.output == Output::streamed ? &carry : nullptr});
    } while (outer_.advance());
  }

 private:
  Edges edges_ = kNoEdges;  // of the blocks that the loops are for
  i64 length_;              // of a run
  Axis runs_;               // from one run to the next
  LoopNest<kOperands> outer_;
};

// `Operation` is Move or an Evaluator.
template <class Operation, int Cell = kAnyCell>
BX_INLINE void combine(const KernelArgs& args, const Tiling& tiling, i64 task, char* memory) {
  auto& workspace = *reinterpret_cast<Workspace<Cell>*>(memory);
  Operation operation(args, tiling, args.operands[kOut].element, workspace.buffers);
  BlockCursor<Cell> cursor(args, tiling, task, operation.inputs(), /*visits_mirrors=*/true,
                           workspace);
  const bool scatters = tiling.output == Output::scattered;
  Writer writer;

  if (tiling.output == Output::streamed) workspace.carry.start();
  while (cursor.advance()) {
    if (tiling.output == Output::direct) {
      cursor.copy_directly();
      if (std::is_same_v<Operation, Move>) continue;
    }
    if (!(scatters && std::is_same_v<Operation, Move>))
      writer.write(operation, cursor, tiling, args.size, workspace.carry);
    if (scatters) cursor.scatter_results();
  }
  if (tiling.output == Output::streamed) workspace.carry.finish();
}

}  // namespace bx::BX_TARGET

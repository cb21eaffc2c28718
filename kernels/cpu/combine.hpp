// out = alpha*x + beta*y, for Kernel::boxes and swap. One thread runs a task, block by block:
//
//     input --Copier--> stage --Evaluator--> out
//         (registers)  (cache)  (widen, scale, add, narrow; the Writer cuts runs into whole lines)
//
// The first step knows only the element size and the second only the types, so a new layout and a
// new dtype never multiply. An input that is in the output's order skips the first step, and a
// plain move within the cache skips the second.
#pragma once

#include "cpu/block_cursor.hpp"
#include "cpu/quantizer.hpp"

namespace bx::BX_TARGET {

// `Operation` is Move, an Evaluator or Quantizer.
template <class Operation, int Cell = kAnyCell>
BX_INLINE void combine(const KernelArgs& args, const Tiling& tiling, i64 task, char* memory) {
  auto& workspace = *reinterpret_cast<Workspace<Cell>*>(memory);
  Operation operation(args, tiling, args.operands[kOut].element, workspace.buffers);
  BlockCursor<Cell> cursor(args, tiling, operation.inputs(), workspace);
  const bool scatters = tiling.output == Output::scattered;
  Writer& writer = workspace.writer;
  Edges shaped_for = ~Edges{};

  cursor.start(tiling.bands_of(task));
  while (cursor.advance()) {
    const Block& block = cursor.block();
    if (tiling.output == Output::direct && cursor.copy_directly(operation)) continue;
    if constexpr (std::is_same_v<Operation, Quantizer>) {
      if (args.derives_scales()) cursor.derive_scales(operation);
    }
    if (!(scatters && std::is_same_v<Operation, Move>)) {
      if (std::exchange(shaped_for, block.edges) != block.edges) {
        Shape<kOperands> shape;
        for (int i = 0; i < tiling.block_rank; ++i) shape.add(cursor.axis(i));
        writer.set_shape(shape, args.size);
      }
      writer.write_block(operation, cursor.begin_block(), block, tiling);
    }
    if (scatters) cursor.scatter_results();
  }
  if (tiling.output == Output::streamed) fence_streams();
}

}  // namespace bx::BX_TARGET

// Copies a block between two layouts, by the method that its plan names. It knows only the element
// size, so every dtype, routine and reduction loads its inputs through here.
#pragma once

#include "cpu/copy_cells.hpp"
#include "cpu/copy_shuffled.hpp"
#include "cpu/copy_tiles.hpp"
#include "cpu/copy_windows.hpp"

namespace bx::BX_TARGET {

template <int Cell>
class Copier {
 public:
  // For a task's blocks.
  BX_INLINE void start(const Tiling& tiling, int operand, int size) {
    tiling_ = &tiling;
    operand_ = operand;
    size_ = size;
    edges_ = kNoEdges;
    shuffled_.forget();
  }

  [[gnu::noinline]] void copy(Edges edges, const char* from, char* to, Prefetcher& prefetcher) {
    if (edges != edges_) prepare(edges);
    if (uses_tiles_) return tiles_.copy(from, to, prefetcher);
    if constexpr (kPicksBytes) {
      if (uses_windows_) return windows_.copy(from, to, prefetcher);
      if (uses_shuffles_) return shuffled_.copy(from, to, prefetcher);
    }
    cells_.copy(from, to, prefetcher);
  }

 private:
  [[gnu::noinline]] void prepare(Edges edges) {
    const CopyPlan& plan = tiling_->copies[operand_];
    const CopyShape shape = copy_shape(*tiling_, operand_, edges_ = edges);
    uses_tiles_ = plan.uses_tiles() && tiles_.prepare(plan, shape, size_);
    uses_shuffles_ = plan.method == CopyMethod::shuffled && shuffled_.prepare(plan, shape, size_);
    uses_windows_ = plan.method == CopyMethod::windows && windows_.prepare(plan, shape, size_);
    if (!uses_tiles_ && !uses_shuffles_ && !uses_windows_) cells_.prepare(plan, shape, size_);
  }

  const Tiling* tiling_;
  int operand_;
  int size_;
  Edges edges_;  // of the blocks that the method is prepared for
  bool uses_tiles_;
  bool uses_shuffles_;
  bool uses_windows_;
  CellCopy cells_;
  WindowCopy windows_;
  TileCopy<Cell> tiles_;
  ShuffledCopy shuffled_;
};

}  // namespace bx::BX_TARGET

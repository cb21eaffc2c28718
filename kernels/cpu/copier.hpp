// Copies a block between two layouts, by the method that its plan names. It knows only the element
// size, so every dtype, routine and reduction loads its inputs through here.
#pragma once

#include "cpu/copy_broadcast.hpp"
#include "cpu/copy_cells.hpp"
#include "cpu/copy_interleaved.hpp"
#include "cpu/copy_shuffled.hpp"
#include "cpu/copy_tiles.hpp"

namespace bx::BX_TARGET {

template <int Cell>
class Copier {
 public:
  // For a task's blocks.
  BX_INLINE void start(const Tiling& tiling, int operand, int size) {
    tiling_ = &tiling;
    operand_ = operand;
    size_ = size;
    edges_ = ~Edges{};
  }

  [[gnu::noinline]] void copy(const Block& block, const char* from, char* to,
                              CopyPrefetchers prefetchers) {
    if (block.edges != edges_) prepare(block.edges);
    with_method([&](auto& method) {
      prefetchers.from.start_block(block, method.streams());
      prefetchers.to.start_block(block, Prefetcher::kAllRuns);
      method.copy(from, to, prefetchers);
    });
  }

  // For blocks that need no prefetch. Returns false, having copied nothing, if the method can't.
  template <class Real>
  BX_INLINE bool copy_times(const Block& block, const char* from, char* to, Prefetcher& idle,
                            Real factor) {
    if (block.edges != edges_) prepare(block.edges);
    if (method_ != CopyMethod::tiles || !tiles_.can_multiply(sizeof(Real))) return false;
    tiles_.copy_times(from, to, {idle, idle}, factor);
    return true;
  }

 private:
  BX_INLINE void with_method(auto function) {
    if (method_ == CopyMethod::tiles) return function(tiles_);
    if (method_ == CopyMethod::interleaved) return function(interleaved_);
    if (method_ == CopyMethod::broadcast) return function(broadcast_);
    if constexpr (kPicksBytes) {
      if (method_ == CopyMethod::shuffled) return function(shuffled_);
    }
    function(cells_);
  }

  // A block at an edge may be too thin for the plan's method, and then moves cell by cell.
  [[gnu::noinline]] void prepare(Edges edges) {
    const CopyPlan& plan = tiling_->copies[operand_];
    const CopyShape shape = copy_shape(*tiling_, operand_, size_, edges);
    if (std::exchange(edges_, edges) == ~Edges{}) shuffled_.forget();
    method_ = plan.method;
    with_method([&](auto& method) {
      if (!method.prepare(plan, shape, size_)) method_ = CopyMethod::cells;
    });
    if (method_ != plan.method) cells_.prepare(plan, shape, size_);
  }

  const Tiling* tiling_;
  int operand_;
  int size_;
  Edges edges_;  // of the blocks that the method is prepared for
  CopyMethod method_;
  CellCopy cells_;
  BroadcastCopy broadcast_;
  InterleavedCopy<Cell> interleaved_;
  TileCopy<Cell> tiles_;
  ShuffledCopy shuffled_;
};

}  // namespace bx::BX_TARGET

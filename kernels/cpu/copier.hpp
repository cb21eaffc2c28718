// Copies a block between any two layouts, by whichever of four methods should take the fewest
// cycles. It knows only the element size, so every dtype, routine and reduction loads its terms
// through here.
//
// A method is asked for an `estimate`, told to `prepare` if it wins, and then serves every block of
// that shape. In a shape, x is the source and out the target.
#pragma once

#include "cpu/copy_cells.hpp"
#include "cpu/copy_gather.hpp"
#include "cpu/copy_records.hpp"
#include "cpu/copy_tiles.hpp"

namespace bx::BX_TARGET {

template <int Cell>
class Copier {
 public:
  BX_INLINE void set_route(const Tiling& tiling, Stride from, Stride to, int size) {
    tiling_ = &tiling;
    from_ = from;
    to_ = to;
    size_ = size;
    method_ = Method::none;
    gather_.forget();
  }

  [[gnu::noinline]] void copy(const Block& block, const char* from, char* to, CopyAheads ahead) {
    choose_method(block);
    with_method([&](auto& method) {
      ahead.from.start_block(block, method.streams());
      ahead.to.start_block(block, Lookahead::kAllRuns);
      method.copy(from, to, ahead);
    });
  }

  // For a small real matrix a second pass would double the time, and a factor is one instruction.
  // Returns whether the method had a place for it.
  template <class Real>
  BX_INLINE bool copy(const Block& block, const char* from, char* to, CopyAheads ahead,
                      Real factor) {
    choose_method(block);
    if (method_ == Method::tiles && tiles_.copy_scaled(from, to, ahead, factor)) return true;
    copy(block, from, to, ahead);
    return false;
  }

 private:
  enum class Method : int { none, tiles, records, gather, cells };

  // No shuffle of bytes beats a method that takes this little for a line.
  static constexpr i64 kFastLineCycles = 10;
  // Nor is it worth looking for a better method than one that takes less time than looking.
  static constexpr i64 kPlanningCycles = 200;

  BX_INLINE void with_method(auto function) {
    if (method_ == Method::tiles) return function(tiles_);
    if (method_ == Method::records) return function(records_);
    if constexpr (kPicksBytes) {
      if (method_ == Method::gather) return function(gather_);
    }
    function(cells_);
  }

  [[gnu::noinline]] void choose_method(const Block& block) {
    if (method_ != Method::none && block.ragged == ragged_) return;
    ragged_ = block.ragged;
    const Tiling& tiling = *tiling_;
    Shape shape;
    shape.rank = 0;
    for (int i = 0; i < tiling.block_rank; ++i) {
      const Axis axis = block.axis(tiling, i);
      const auto stride = [&](Stride of) {
        return of == kStage ? i64(tiling.stage_stride[i]) * size_ : axis.*of;
      };
      shape.add({axis.extent, stride(to_), stride(from_), 0});
    }

    const bool is_from_memory = tiling.prefetches && to_ == kStage;
    i64 least = cells_.estimate(shape, size_, is_from_memory);
    method_ = Method::cells;
    const auto consider = [&](Method method, i64 cycles) {
      if (cycles >= least) return;
      least = cycles;
      method_ = method;
    };
    if (least > kPlanningCycles) {
      const Sides sides =
          fuse_sides(shape.axes, shape.rank, &Axis::x, &Axis::out, size_, kImpossible);
      consider(Method::tiles, tiles_.estimate(shape, sides, is_from_memory));
      consider(Method::records, records_.estimate(shape, sides));
      if (kPicksBytes && tiling.task_bytes >= GatherCopy::kLeastTaskBytes &&
          least * kLineBytes > shape.volume() * size_ * kFastLineCycles) {
        consider(Method::gather, gather_.estimate(shape, size_, tiling.task_bytes));
      }
    }
    with_method([&](auto& method) { method.prepare(shape); });
  }

  const Tiling* tiling_;
  Stride from_;
  Stride to_;
  int size_;
  Method method_;
  u64 ragged_;  // of the block that the method was chosen for
  CellCopy cells_;
  RecordCopy<Cell> records_;
  GatherCopy gather_;
  TileCopy<Cell> tiles_;
};

}  // namespace bx::BX_TARGET

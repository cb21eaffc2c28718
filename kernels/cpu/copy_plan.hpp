// A copy of a block between two layouts, as its planner and its kernels both see it.
//
// Any permutation is a batch of matrix transposes. The columns fuse the axes that are contiguous in
// the target, and the rows those that are contiguous in the source. A fastest axis that both share
// moves as one wide element, a cell.
#pragma once

#include "cpu/loop_nest.hpp"

namespace bx {

enum : int { kTo, kFrom };

using CopyAxis = AxisOf<2>;
using CopyShape = Shape<2>;

constexpr i64 kTileTableLength = 9000;  // the rows and columns that a table of offsets can list
constexpr int kCacheWays = 8;

// Whether lines so far apart fall in a few sets of the first-level cache.
BX_INLINE bool aliases_cache_sets(i64 pitch) {
  return magnitude(pitch) > 4 && u64(pitch + 4) % 1024 <= 8;
}

// Larger elements have too few columns to repay the copy that spreads them.
BX_INLINE constexpr bool can_spread_columns(int cell, int cols) {
  return cell <= 2 && cols > kCacheWays;
}

// The block's i-th axis, in the copy that stages an input or scatters the output.
BX_INLINE CopyAxis copy_axis(const Tiling& tiling, int operand, int size, int i, Edges edges) {
  const TiledAxis& axis = tiling.axes[tiling.block_axes[i]];
  const i64 extent = tiling.side(tiling.block_axes[i], edges);
  if (tiling.output == Output::direct) return {extent, {axis.stride[kOut], axis.stride[operand]}};
  const i64 in_stage = i64(tiling.stage_strides[i]) * size;
  if (operand == kOut) return {extent, {axis.stride[kOut], in_stage}};
  return {extent, {in_stage, axis.stride[operand]}};
}

// All of them, merged and ordered as the plan says.
BX_INLINE CopyShape copy_shape(const Tiling& tiling, int operand, int size, Edges edges) {
  const CopyPlan& plan = tiling.copies[operand];
  CopyAxis merged[kBlockRank];
  CopyShape shape;
  for (int i = 0; i < tiling.block_rank; ++i) {
    const CopyAxis axis = copy_axis(tiling, operand, size, i, edges);
    if ((plan.merged >> i & 1) != 0) {
      merged[shape.rank - 1].extent *= axis.extent;
    } else {
      merged[shape.rank++] = axis;
    }
  }
  for (int i = 0; i < shape.rank; ++i) shape.axes[i] = merged[plan.order[i]];
  return shape;
}

// Fills in tiling.copies for each staged operand, with the method that should take fewest cycles.
void plan_copies(const KernelArgs& args, const Processor& processor, i64 task_elements,
                 Tiling& tiling);

}  // namespace bx

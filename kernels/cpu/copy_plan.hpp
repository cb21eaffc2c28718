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

// Whether so many lines, so far apart, overfill some sets of the first-level cache.
BX_INLINE bool aliases_cache_sets(i64 pitch, i64 lines) {
  const u64 period = lines > 4 * kCacheWays ? 1024 : lines > 2 * kCacheWays ? 2048 : 4096;
  return lines > kCacheWays && magnitude(pitch) > 4 && (u64(pitch + 4) & (period - 1)) <= 8;
}

// Larger elements have too few columns to repay the copy that spreads them.
BX_INLINE constexpr bool can_spread_columns(int cell, int cols) {
  return cell <= 2 && cols > kCacheWays;
}

// The block's i-th axis, in the copy that stages an input or scatters the output.
BX_INLINE CopyAxis copy_axis(const Tiling& tiling, int operand, int i, Edges edges) {
  const TiledAxis& axis = tiling.axes[tiling.block_axes[i]];
  const i64 extent = tiling.side(tiling.block_axes[i], edges);
  if (tiling.output == Output::direct) return {extent, {axis.stride[kOut], axis.stride[operand]}};
  const i64 in_stage = tiling.stage_strides[operand][i];
  if (operand == kOut) return {extent, {axis.stride[kOut], in_stage}};
  return {in_stage == 0 ? 1 : extent, {in_stage, axis.stride[operand]}};
}

// All of them, merged and ordered as the plan says.
BX_INLINE CopyShape copy_shape(const Tiling& tiling, int operand, Edges edges) {
  const u8* const places = tiling.copies[operand].places;
  CopyShape shape;
  for (int i = 0; i < tiling.block_rank; ++i) {
    const CopyAxis axis = copy_axis(tiling, operand, i, edges);
    if (i > 0 && places[i] == places[i - 1]) {
      shape.axes[places[i]].extent *= axis.extent;
    } else {
      shape.axes[places[i]] = axis, ++shape.rank;
    }
  }
  return shape;
}

// The 16-byte windows over a run of short records: see copy_windows.hpp.
struct Windows {
  i64 records = 0;  // in each, or 0 if there are no such windows
  i64 lowest;       // where the first and the last begin, from the first record's first field
  i64 highest;
  i64 steps;  // whose loads and stores stay within their runs; they leave at most a lane

  BX_INLINE Windows(const CopyAxis& fields, const CopyAxis& run, int size) {
    const i64 across = (fields.extent - 1) * fields.stride[kFrom];
    const i64 along = (run.extent - 1) * run.stride[kFrom];
    const i64 span = magnitude(across) + size, step = magnitude(run.stride[kFrom]);
    const i64 bytes = fields.extent * size;
    lowest = min<i64>(across, 0) + min<i64>(along, 0);
    highest = lowest + span + magnitude(along) - kLaneBytes;
    const bool is_dense =
        (fields.extent == 1 || fields.stride[kTo] == size) && run.stride[kTo] == bytes;
    const i64 last_lane = run.extent * bytes - kLaneBytes;
    if (!is_dense || max(max(span, bytes), step) > kLaneBytes || step == 0 || highest < lowest ||
        last_lane < 0) {
      return;
    }
    const i64 count = min(quotient(kLaneBytes, bytes), quotient(kLaneBytes - span, step) + 1);
    steps = 1 + min(quotient(last_lane, count * bytes), quotient(highest - lowest, count * step));
    if (steps * count * bytes >= last_lane) records = count;
  }
};

// Fills in tiling.copies for each staged operand, with the method that should take fewest cycles.
void plan_copies(const KernelArgs& args, const Processor& processor, i64 task_elements,
                 Tiling& tiling);

}  // namespace bx

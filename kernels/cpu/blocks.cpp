#include "cpu/blocks.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <span>

namespace bx {
namespace {

// A whole block's, in the output.
struct Runs {
  int rank = 0;  // of the block's first axes that form one
  i64 count = 1;
  int bytes;  // of them all
};

Runs output_runs(const Plan& plan, const Tiling& tiling) {
  const i64 longest = longest_run(plan, tiling);
  Runs runs{.bytes = plan.args.size};
  for (const int i : std::span(tiling.block_axes, tiling.block_rank)) {
    const TiledAxis& axis = tiling.axes[i];
    const bool goes_on = runs.rank == 0 || (runs.count == 1 && runs.bytes < longest &&
                                            axis.stride[kOut] == runs.bytes);
    runs.rank += int(goes_on);
    runs.count *= goes_on ? 1 : axis.side;
    runs.bytes *= axis.side;
  }
  return runs;
}

// Returns the bytes that the terms' stages hold.
int lay_out_stages(const Plan& plan, int run_rank, Tiling& tiling) {
  int term_bytes = tiling.stage_bytes = 0;
  for (int o = 0; o < kOperands && tiling.output != Output::direct; ++o) {
    if (!tiling.has_copy(o)) continue;
    // A stage is dense, but for a line between runs that would share cache sets. Runs along which
    // an operand is broadcast share one copy.
    int bytes = element_size(plan, o);
    for (int i = 0; i < tiling.block_rank; ++i) {
      const TiledAxis& axis = tiling.axes[tiling.block_axes[i]];
      const bool is_shared =
          i >= run_rank && axis.stride[o] == 0 && tiling.output != Output::scattered;
      if (i >= run_rank && bytes % kKiB == 0 && !is_shared) bytes += kLineBytes;
      tiling.stage_strides[o][i] = is_shared ? 0 : bytes;
      if (!is_shared) bytes *= axis.side;
    }
    tiling.stage_offsets[o] = tiling.stage_bytes;
    if (!tiling.is_staged(o)) continue;
    tiling.stage_bytes += int(round_up(bytes, kLineBytes));
    if (o < kArrays) term_bytes += bytes;
  }
  assert(tiling.stage_bytes << int(plan.is_mirrored) <= kStageBytes);
  return term_bytes;
}

}  // namespace

i64 common_run(const Plan& plan, int operand, i64 step) {
  const int size = plan.args.size;
  i64 length = 1;
  for (const Axis& axis : std::span(plan.axes, plan.rank)) {
    if (axis.stride[kOut] != length * size || axis.stride[operand] != length * step) break;
    length *= axis.extent;
  }
  return length * size;
}

i64 longest_run(const Plan& plan, const Tiling& tiling) {
  if (tiling.output == Output::reduced) return plan.axes[0].extent * plan.args.size;
  i64 longest = common_run(plan, kOut, plan.args.size);
  for (int o = kX; o < kOperands; ++o) {
    if (tiling.supply[o] == Supply::unstaged)
      longest = min(longest, common_run(plan, o, element_size(plan, o)));
    if (tiling.supply[o] == Supply::constant) longest = min(longest, common_run(plan, o, 0));
  }
  return longest;
}

u64 output_stride_bits(const Plan& plan, int first) {
  u64 bits = plan.table_offset_bits;
  for (int i = first; i < plan.rank; ++i) bits |= plan.axes[i].stride[kOut];
  return bits;
}

i64 cut_blocks(const Plan& plan, const int* sides, Tiling& tiling) {
  tiling.is_mirrored = plan.is_mirrored;
  tiling.has_table = plan.table_length > 0;
  tiling.band_axis = -1;
  tiling.band_blocks = 1;
  tiling.shift = 0;
  tiling.block_rank = tiling.cut_rank = 0;
  for (int i = 0; i < plan.rank; ++i) {
    const Axis& axis = plan.axes[i];
    const int side = plan.is_mirrored ? min(sides[i], sides[plan.mirror[i]]) : sides[i];
    const bool is_cut = side < axis.extent;
    tiling.axes[i] = {axis, side, is_cut ? int((axis.extent - 1) % side + 1) : side, 1};
    if (side > 1) tiling.block_axes[tiling.block_rank++] = u8(i);
    if (is_cut) tiling.cut_axes[tiling.cut_rank++] = u8(i);
    if (plan.is_mirrored) tiling.mirror[i] = plan.mirror[i];
  }
  const Runs runs = output_runs(plan, tiling);
  const int staged_bytes = lay_out_stages(plan, runs.rank, tiling);
  // A large stage is filled through the first-level cache's miss buffers, which prefetches need
  // too. So most prefetches wait until the block is written.
  const bool writes_runs = tiling.output == Output::cached || tiling.output == Output::streamed;
  tiling.write_weight = writes_runs && tiling.stage_bytes > kBlockBytes / 2 ? 4 : 1;
  tiling.block_work = runs.bytes * tiling.write_weight + staged_bytes;
  return runs.count;
}

i64 blocks_along(const Tiling& tiling, int axis) {
  return ceil_div(tiling.axes[axis].extent + tiling.shift_of(axis), tiling.axes[axis].side);
}

// A band follows the first staged term for as many runs as the carry has slots. If several operands
// are read, it is shorter, so that their pages stay within the TLB's reach.
void join_bands(const Processor& processor, i64 block_runs, i64 least_bands, Tiling& tiling) {
  if (!tiling.has_staged_term() || tiling.prefetched == 0 || !processor.allows(Mechanism::bands))
    return;
  const std::span cuts(tiling.cut_axes, tiling.cut_rank);
  const auto stride = [&](u8 axis) { return tiling.axes[axis].stride[tiling.first_staged_term()]; };
  const auto cut =
      std::ranges::min_element(cuts, [&](u8 a, u8 b) { return is_faster(stride(a), stride(b)); });
  if (cut == cuts.begin() || (tiling.output == Output::reduced && *cut > 1)) return;
  i64 all_blocks = 1;
  for (const int axis : cuts) all_blocks *= blocks_along(tiling, axis);
  const i64 most =
      min(kCarrySlots / std::popcount(tiling.prefetched) / block_runs, all_blocks / least_bands);
  const i64 blocks = blocks_along(tiling, *cut);
  tiling.band_axis = *cut;
  tiling.band_blocks = short(ceil_div(blocks, ceil_div(blocks, max<i64>(most, 1))));
}

i64 count_bands(int rank, Tiling& tiling) {
  i64 bands = 1;
  for (const int i : std::span(tiling.cut_axes, tiling.cut_rank)) {
    TiledAxis& axis = tiling.axes[i];
    axis.bands = ceil_div(blocks_along(tiling, i), i == tiling.band_axis ? tiling.band_blocks : 1);
    if (i < rank) bands *= axis.bands;
  }
  return bands;
}

}  // namespace bx

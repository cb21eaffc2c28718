// The geometry that assignments and reductions share: runs, blocks, stages and bands. It decides
// nothing about how data travels, which route.hpp has put in the tiling before.
#pragma once

#include "cpu/tiling.hpp"

namespace bx {

inline int element_size(const Plan& plan, int operand) {
  return plan.args.operands[operand].element.size;
}

// In bytes: the output's run, while `operand` moves by `step` an element.
i64 common_run(const Plan& plan, int operand, i64 step);

// In bytes of the output: the runs that it shares with every input that is not staged.
i64 longest_run(const Plan& plan, const Tiling& tiling);

// The bitwise or of the output's strides, from that axis on.
u64 output_stride_bits(const Plan& plan, int first);

// Gives the tiling blocks of those sides, and their stages, with a band for each block. Returns the
// number of the output's runs in a whole block.
i64 cut_blocks(const Plan& plan, const int* sides, Tiling& tiling);

i64 blocks_along(const Tiling& tiling, int axis);

// Joins blocks of so many runs into bands, where that helps, and leaves at least `least_bands`.
void join_bands(const Processor& processor, i64 block_runs, i64 least_bands, Tiling& tiling);

// Numbers each axis's bands, and returns how many the first `rank` axes have together.
i64 count_bands(int rank, Tiling& tiling);

}  // namespace bx

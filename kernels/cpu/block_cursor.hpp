// All of a task that does not depend on the arithmetic: it steps from block to block, brings each
// block's inputs into the output's order, and meanwhile asks memory for what comes next.
#pragma once

#include "cpu/copier.hpp"
#include "cpu/evaluator.hpp"

namespace bx::BX_TARGET {

// What a thread keeps in its private memory, since its stack may be small. Nothing here has a
// constructor: a small call touches only the few lines that it uses.
template <int Cell>
struct Workspace {
  Prefetcher prefetcher;
  Copier<Cell> copiers[kOperands];
  Carry carry;
  alignas(kLineBytes) LinkBuffers buffers;
  alignas(kLineBytes) char stages[kStageBytes];
};

static_assert(sizeof(Workspace<kAnyCell>) <= kThreadMemoryBytes);

template <int Cell>
class BlockCursor {
 public:
  // `inputs` has a bit for each operand that is read. A term whose scalar turns out zero is not.
  BX_INLINE BlockCursor(const KernelArgs& args, const Tiling& tiling, i64 task, u32 inputs,
                        bool visits_mirrors, Workspace<Cell>& workspace)
      : args_(args),
        tiling_(tiling),
        workspace_(workspace),
        inputs_(inputs),
        visits_mirrors_(visits_mirrors),
        walk_(args, tiling, tiling.bands_of(task)),
        next_(walk_.next()) {
    for (int o = 0; o < kOperands; ++o)
      staged_ |= u32(tiling.has_copy(o)) << o & (inputs | 1U << kOut);
    for_each(staged_, [&](int o) { workspace.copiers[o].start(tiling, o, size(o)); });
    workspace.prefetcher.start(tiling);
    prefetch_ahead(0);  // at once, since there is no earlier work to spread it over
  }

  // Moves on to the next block, if there is one, and copies its staged inputs.
  [[gnu::noinline]] bool advance() {
    if (visits_mirrors_ && block_.has_mirror && !block_.is_second) {
      block_ = mirror_;
      return true;
    }
    block_ = next_;
    if (!block_.exists()) return false;
    next_ = walk_.next();
    const bool is_pair = visits_mirrors_ && block_.has_mirror;
    if (tiling_.prefetched != 0) prefetch_ahead(tiling_.work(block_.edges) << int(is_pair));
    if (!is_direct()) copy_inputs(block_);
    // In place, a block and its mirror image need each other: both are staged before either is
    // written.
    if (is_pair) copy_inputs(mirror_ = walk_.mirror_of(block_));
    return true;
  }

  BX_INLINE const Block& block() const { return block_; }
  BX_INLINE Prefetcher* prefetcher() const {
    return tiling_.prefetched != 0 ? &workspace_.prefetcher : nullptr;
  }

  // The block's first element, where each input now is and where the results are to go.
  BX_INLINE Pointers first() const {
    Pointers first = block_;
    for_each(staged_, [&](int o) { first.at[o] = stage(block_, o); });
    return first;
  }

  // The block's i-th axis, with the strides of those places.
  BX_INLINE Axis axis(int i) const {
    const Axis& whole = tiling_.axes[tiling_.block_axes[i]];
    Axis axis{tiling_.side(tiling_.block_axes[i], block_.edges), {whole.stride[kOut]}};
    for_each(inputs_, [&](int o) { axis.stride[o] = whole.stride[o]; });
    for_each(staged_, [&](int o) {
      axis.stride[o] = is_direct() ? whole.stride[kOut] : tiling_.stage_strides[o][i];
    });
    return axis;
  }

  // For Output::direct.
  BX_INLINE void copy_directly() const {
    if (staged_ != 0) copy_input(block_, kX);
  }

  BX_INLINE void scatter_results() const {
    const char* const results = stage(block_, tiling_.is_staged(kOut) ? kOut : kX);
    workspace_.copiers[kOut].copy(block_.edges, results, block_.at[kOut], workspace_.prefetcher);
  }

 private:
  BX_INLINE static void for_each(u32 operands, auto function) {
#pragma GCC unroll 1
    for (; operands != 0; operands &= operands - 1) function(__builtin_ctz(operands));
  }

  BX_INLINE void prefetch_ahead(i64 work) const {
    const u32 terms = inputs_ & (1U << kX | 1U << kY);
    const u32 wanted = tiling_.prefetched & (terms | (terms | 1U << kOut) << kOfNextBlock);
    if (wanted != 0) workspace_.prefetcher.aim(args_, tiling_, block_, next_, wanted, work);
  }

  BX_INLINE bool is_direct() const { return tiling_.output == Output::direct; }
  BX_INLINE int size(int operand) const { return args_.operands[operand].element.size; }

  // A direct copy's stage is the output itself.
  BX_INLINE char* stage(const Block& block, int operand) const {
    if (is_direct()) return block.at[kOut];
    return workspace_.stages + tiling_.stage_offsets[operand] +
           (block.is_second ? tiling_.stage_bytes : 0);
  }

  BX_INLINE void copy_input(const Block& block, int o) const {
    workspace_.copiers[o].copy(block.edges, block.at[o], stage(block, o), workspace_.prefetcher);
  }

  [[gnu::noinline]] void copy_inputs(const Block& block) {
    for_each(staged_ & inputs_, [&](int o) {
      // A broadcast input, as most scales are, may be in its stage already.
      const bool is_there = block.at[o] == copied_.at[o] && block.edges == copied_.edges;
      if (!is_there || tiling_.is_mirrored) copy_input(block, o);
    });
    copied_ = block;
  }

  const KernelArgs& args_;
  const Tiling& tiling_;
  Workspace<Cell>& workspace_;
  u32 inputs_;
  u32 staged_ = 0;  // of those, and the output if it is scattered
  bool visits_mirrors_;
  Walk walk_;
  Block next_;
  Block block_;
  Block mirror_;
  Block copied_;  // what the stages hold
};

}  // namespace bx::BX_TARGET

// All of a task that does not depend on the arithmetic: it steps from block to block, brings each
// block's inputs into the output's order, and meanwhile asks memory for what comes next.
#pragma once

#include "cpu/workspace.hpp"

namespace bx::BX_TARGET {

template <int Cell>
class BlockCursor {
 public:
  // `inputs` has a bit for each operand that is read. A term whose scalar turns out zero is not.
  BX_INLINE BlockCursor(const KernelArgs& args, const Tiling& tiling, u32 inputs,
                        Workspace<Cell>& workspace)
      : args_(args), tiling_(tiling), workspace_(workspace) {
    for (int o = kX; o < kOperands; ++o) {
      if ((inputs >> o & 1) == 0) continue;
      (tiling.is_staged(o) ? staged_ : unstaged_) |= 1U << o;
    }
  }

  BX_INLINE void start(Range bands, bool visits_both_mirrors = true) {
    walk_.start(args_, tiling_, bands, visits_both_mirrors);
    block_.has_mirror = false;
    workspace_.writer.prefetchers.clear(args_.size);
    for (int o = 0; o < kOperands; ++o) workspace_.prefetchers[o].stay_idle();
    for_each(staged_ | u32(scatters()) << kOut,
             [&](int o) { workspace_.copiers[o].start(tiling_, o, size(o)); });
    if (tiling_.prefetches) start_prefetching();
  }

  // Moves on to the next block, if there is one, and copies its staged inputs.
  BX_INLINE bool advance() {
    // In place, a block and its mirror image need each other: both are staged before either is
    // written.
    const bool writes = tiling_.output != Output::reduced;
    if (writes && block_.has_mirror && !block_.is_second) {
      block_ = mirror_;
      return true;
    }
    block_ = walk_.next();
    if (!block_.exists()) return false;
    if (!is_direct()) copy_inputs(block_);
    if (writes && block_.has_mirror) copy_inputs(mirror_ = walk_.next());
    return true;
  }

  BX_INLINE const Block& block() const { return block_; }

  // The block's first element, where each input now is and where the results are to go.
  [[gnu::noinline]] Pointers begin_block() const {
    Pointers first = block_;
    // To find scales, all of a block is read at once, so the prefetcher keeps a block ahead.
    const int streams = args_.derives_scales() ? Prefetcher::kAllRuns : 1;
    for_each(unstaged_ | u32(!scatters() && !is_direct()) << kOut,
             [&](int o) { workspace_.prefetchers[o].start_block(block_, streams); });
    for_each(staged_ | u32(scatters()) << kOut, [&](int o) { first.at[o] = stage(block_, o); });
    return first;
  }

  // The block's i-th axis, with the strides of those places.
  BX_INLINE Axis axis(int i) const {
    const Axis& whole = tiling_.axes[tiling_.block_axes[i]];
    Axis axis{tiling_.side(tiling_.block_axes[i], block_.edges), {whole.stride[kOut]}};
    for_each(unstaged_, [&](int o) { axis.stride[o] = whole.stride[o]; });
    for_each(staged_ | u32(scatters()) << kOut, [&](int o) {
      axis.stride[o] = is_direct() ? whole.stride[kOut] : tiling_.stage_stride(o, i) * size(o);
    });
    return axis;
  }

  // For Output::direct. Returns whether that was all there is to do.
  template <class Operation>
  BX_INLINE bool copy_directly(const Operation& operation) const {
    if (staged_ == 0) return false;
    Copier<Cell>& copier = workspace_.copiers[kX];
    if constexpr (requires { operation.only_multiplies(); }) {
      if (operation.only_multiplies() && !tiling_.prefetches &&
          copier.copy_times(block_, block_.at[kX], block_.at[kOut], idle(),
                            operation.formula().alpha.real)) {
        return true;
      }
    }
    copier.copy(block_, block_.at[kX], block_.at[kOut],
                {workspace_.prefetchers[kX], workspace_.prefetchers[kOut]});
    return std::is_same_v<Operation, Move>;
  }

  // Has the scales of the block written, and then stages them.
  BX_INLINE void derive_scales(const auto& quantizer) const {
    Shape<2> box;
    for (int i = 0; i < tiling_.block_rank; ++i) {
      const Axis along = axis(i);
      box.add(
          {along.extent, {along.stride[kX], tiling_.axes[tiling_.block_axes[i]].stride[kAlpha]}});
    }
    quantizer.derive_scales(box, tiling_.is_staged(kX) ? stage(block_, kX) : block_.at[kX],
                            block_.at[kAlpha]);
    if (tiling_.is_staged(kAlpha)) copy_input(block_, kAlpha);
  }

  BX_INLINE void scatter_results() const {
    const int from = tiling_.is_staged(kOut) ? kOut : kX;
    workspace_.copiers[kOut].copy(block_, stage(block_, from), block_.at[kOut],
                                  {idle(), workspace_.prefetchers[kOut]});
  }

 private:
  BX_INLINE static void for_each(u32 operands, auto function) {
#pragma GCC unroll 1
    for (; operands != 0; operands &= operands - 1) function(__builtin_ctz(operands));
  }

  BX_INLINE bool scatters() const { return tiling_.output == Output::scattered; }
  BX_INLINE bool is_direct() const { return tiling_.output == Output::direct; }
  BX_INLINE int size(int operand) const { return args_.operands[operand].element.size; }
  BX_INLINE Prefetcher& idle() const { return workspace_.prefetchers[kAlpha]; }

  // A direct copy's stage is the output itself.
  BX_INLINE char* stage(const Block& block, int operand) const {
    if (is_direct()) return block.at[kOut];
    const bool is_second = block.is_second && tiling_.output != Output::reduced;
    return workspace_.stages + tiling_.stages[operand].offset +
           (is_second ? tiling_.stage_bytes : 0);
  }

  [[gnu::noinline]] void start_prefetching() {
    Prefetchers& while_writing = workspace_.writer.prefetchers;
    for_each((staged_ | unstaged_) & ((1U << kArrays) - 1), [&](int o) {
      const bool is_staged = tiling_.is_staged(o);
      // In a swap, the transposed term has just brought in the output's own elements.
      const bool is_cached = tiling_.is_mirrored && !is_staged &&
                             args_.operands[o].address == args_.operands[kOut].address;
      if (is_cached || tiling_.supply[o] == Supply::constant) return;
      const bool runs_while_writing = !is_staged || tiling_.prefetches_while_writing;
      workspace_.prefetchers[o].follow(tiling_, walk_, o, size(o),
                                       int(is_staged) + int(runs_while_writing));
      if (runs_while_writing) while_writing.add(workspace_.prefetchers[o], size(o));
    });
    if (!tiling_.prefetches_out) return;
    workspace_.prefetchers[kOut].follow(tiling_, walk_, kOut, args_.size, 1);
    if (!scatters() && !is_direct()) while_writing.add(workspace_.prefetchers[kOut], args_.size);
  }

  BX_INLINE void copy_input(const Block& block, int o) const {
    workspace_.copiers[o].copy(block, block.at[o], stage(block, o),
                               {workspace_.prefetchers[o], idle()});
  }

  [[gnu::noinline]] void copy_inputs(const Block& block) {
    for_each(args_.derives_scales() ? staged_ & 1U << kX : staged_, [&](int o) {
      // A broadcast input, as most scales are, may be in its stage already.
      const bool is_there = block.at[o] == copied_.at[o] && block.edges == copied_edges_;
      if (!is_there || tiling_.is_mirrored) copy_input(block, o);
    });
    copied_ = block;
    copied_edges_ = block.edges;
  }

  const KernelArgs& args_;
  const Tiling& tiling_;
  Workspace<Cell>& workspace_;
  u32 staged_ = 0;
  u32 unstaged_ = 0;
  Walk walk_;
  Block block_;
  Block mirror_;
  Pointers copied_{};  // the block that the stages hold
  Edges copied_edges_ = ~Edges{};
};

}  // namespace bx::BX_TARGET

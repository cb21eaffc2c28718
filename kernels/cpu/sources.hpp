// Brings a block's terms into the output's order, and meanwhile asks memory for what comes next.
#pragma once

#include "cpu/workspace.hpp"

namespace bx::BX_TARGET {

// The terms that a task reads, renumbered as in Terms. Each is read where it lies, or from a stage.
template <int Cell>
class Sources {
 public:
  BX_INLINE Sources(const KernelArgs& args, const Tiling& tiling, int count, bool starts_with_y,
                    Workspace<Cell>& workspace)
      : args_(args),
        tiling_(tiling),
        workspace_(workspace),
        count_(count),
        starts_with_y_(starts_with_y) {}

  BX_INLINE int count() const { return count_; }

  // Adds to `aheads` what should be prefetched while the terms are used.
  [[gnu::noinline]] void start(const Walk& walk, Lookaheads& aheads) const {
    aheads.clear(args_.size);
    workspace_.idle.stay_idle();
    const Stride target = tiling_.output == Output::direct ? &Axis::out : kStage;
    // A streamed conversion goes over each run twice.
    const int uses = args_.converts != 0 && tiling_.output == Output::streamed ? 2 : 1;
    for (int i = 0; i < count_; ++i) {
      Lookahead& ahead = workspace_.aheads[i];
      ahead.stay_idle();
      if (is_staged(i)) workspace_.copiers[i].set_route(tiling_, stride(i), target, size(i));
      if (!tiling_.prefetches || tiling_.is_constant[is_y(i)]) continue;
      // The mirrored term has brought in the output's own elements.
      if (tiling_.is_mirrored && !is_staged(i) && operand(i).address == args_.out.address) continue;
      const bool fetches_in_use = !is_staged(i) || tiling_.fetches_while_writing;
      ahead.follow(tiling_, walk, stride(i), origin(i), size(i),
                   int(is_staged(i)) + (fetches_in_use ? uses : 0));
      if (fetches_in_use) aheads.add(ahead, size(i));
    }
  }

  BX_INLINE char* stage(int index) const {
    return workspace_.stages + kLineBytes + i64(index) * tiling_.stage_bytes;
  }

  // A block that waits for its twin to be staged keeps its own stages.
  BX_INLINE char* stage(const Block& block, int i) const {
    const bool is_second = block.is_twin && tiling_.output != Output::reduced;
    return stage(int(i == 1 && is_staged(0)) +
                 (is_second ? tiling_.is_staged[0] + tiling_.is_staged[1] : 0));
  }

  [[gnu::noinline]] void load(const Block& block) const {
    for (int i = 0; i < count_; ++i) {
      if (!is_staged(i)) continue;
      workspace_.copiers[i].copy(block, in(block, i), stage(block, i),
                                 {workspace_.aheads[i], workspace_.idle});
    }
  }

  // Call it once, just before the term is read.
  BX_INLINE const char* first(const Block& block, int i) const {
    if (is_staged(i)) return stage(block, i);
    workspace_.aheads[i].start_block(block, 1);
    return in(block, i);
  }

  // Along the block's axis-th axis.
  BX_INLINE i64 stride(int i, int axis) const {
    return is_staged(i) ? i64(tiling_.stage_stride[axis]) * size(i)
                        : tiling_.axes[tiling_.block_axes[axis]].*stride(i);
  }

  BX_INLINE const char* in(const Block& block, int i) const {
    return reinterpret_cast<const char*>(block.origins.*origin(i));
  }

 private:
  BX_INLINE bool is_y(int i) const { return i == 1 || starts_with_y_; }
  BX_INLINE bool is_staged(int i) const { return tiling_.is_staged[is_y(i)]; }
  BX_INLINE const Operand& operand(int i) const { return is_y(i) ? args_.y : args_.x; }
  BX_INLINE int size(int i) const { return operand(i).element.size; }
  BX_INLINE Stride stride(int i) const { return is_y(i) ? &Axis::y : &Axis::x; }
  BX_INLINE u64 Origins::* origin(int i) const { return is_y(i) ? &Origins::y : &Origins::x; }

  const KernelArgs& args_;
  const Tiling& tiling_;
  Workspace<Cell>& workspace_;
  int count_;
  bool starts_with_y_;
};

}  // namespace bx::BX_TARGET

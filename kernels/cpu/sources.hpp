// Brings a block's terms into the output's order, and meanwhile asks memory for what comes next.
#pragma once

#include "cpu/workspace.hpp"

namespace bx::BX_TARGET {

// The terms that a task reads, renumbered as in Terms. Each is read where it lies, or from a stage.
class Sources {
 public:
  BX_INLINE Sources(const Tiling& tiling, int count, bool starts_with_y, int size,
                    Workspace& workspace)
      : tiling_(tiling),
        workspace_(workspace),
        count_(count),
        starts_with_y_(starts_with_y),
        size_(size) {}

  BX_INLINE int count() const { return count_; }

  // Adds to `aheads` what should be prefetched while the staged terms are used.
  [[gnu::noinline]] void start(const Walk& walk, Lookaheads& aheads) const {
    aheads.clear();
    for (int i = 0; i < count_; ++i) {
      Lookahead& ahead = workspace_.aheads[i];
      ahead.stay_idle();
      if (is_staged(i))
        workspace_.copiers[i].set_route(
            tiling_, stride(i), tiling_.output == Output::direct ? &Axis::out : kStage, size_);
      if (!tiling_.prefetches) continue;
      const bool takes_two_passes = is_staged(i) && tiling_.fetches_while_writing;
      ahead.follow(tiling_, walk, stride(i), origin(i), size_, takes_two_passes);
      if (takes_two_passes || !is_staged(i)) aheads.add(ahead);
    }
  }

  // A block's twin has stages of its own.
  BX_INLINE char* stage(const Block& block, int i) const {
    const int index =
        (i == 1 && is_staged(0) ? 1 : 0) + (block.is_twin && tiling_.output != Output::reduced
                                                ? tiling_.is_staged[0] + tiling_.is_staged[1]
                                                : 0);
    return workspace_.stages + kLineBytes + i64(index) * tiling_.stage_elements * size_;
  }

  [[gnu::noinline]] void load(const Block& block) const {
    for (int i = 0; i < count_; ++i) {
      Lookahead& ahead = workspace_.aheads[i];
      if (is_staged(i)) workspace_.copiers[i].copy(block, in(block, i), stage(block, i), ahead);
    }
  }

  // Call it once, just before the term is read.
  BX_INLINE const char* first(const Block& block, int i) const {
    if (is_staged(i)) return stage(block, i);
    workspace_.aheads[i].start_block(block, 4);
    return in(block, i);
  }

  // Along the block's axis-th axis.
  BX_INLINE i64 stride(int i, int axis) const {
    return is_staged(i) ? i64(tiling_.stage_stride[axis]) * size_
                        : tiling_.axes[tiling_.block_axes[axis]].*stride(i);
  }

  BX_INLINE const char* in(const Block& block, int i) const {
    return reinterpret_cast<const char*>(block.origins.*origin(i));
  }

 private:
  BX_INLINE bool is_y(int i) const { return i == 1 || starts_with_y_; }
  BX_INLINE bool is_staged(int i) const { return tiling_.is_staged[is_y(i)]; }
  BX_INLINE Stride stride(int i) const { return is_y(i) ? &Axis::y : &Axis::x; }
  BX_INLINE u64 Origins::* origin(int i) const { return is_y(i) ? &Origins::y : &Origins::x; }

  const Tiling& tiling_;
  Workspace& workspace_;
  int count_;
  bool starts_with_y_;
  int size_;
};

}  // namespace bx::BX_TARGET

// All of a task that does not depend on the arithmetic: which block is next, and where its terms
// and its output are.
#pragma once

#include "cpu/sources.hpp"

namespace bx::BX_TARGET {

template <int Cell>
class Route {
 public:
  BX_INLINE Route(const KernelArgs& args, const Tiling& tiling, const Sources<Cell>& sources,
                  Workspace<Cell>& workspace)
      : args_(args), tiling_(tiling), sources_(sources), workspace_(workspace) {}

  [[gnu::noinline]] void start(i64 task) {
    walk_.start(args_, tiling_, tiling_.panels_of(task));
    sources_.start(walk_, workspace_.writer.aheads);
    out_ahead().stay_idle();
    if (scatters()) workspace_.copiers[2].set_route(tiling_, kStage, &Axis::out, args_.size);
    if (!tiling_.prefetches_out) return;
    out_ahead().follow(tiling_, walk_, &Axis::out, &Origins::out, args_.size, 1);
    if (!scatters()) workspace_.writer.aheads.add(out_ahead(), args_.size);
  }

  // Moves on to the next block and stages its terms. In place, a block and its twin need each
  // other: both are staged before either is written.
  [[gnu::noinline]] bool load_next() {
    block_ = block_.has_twin && !block_.is_twin ? twin_ : walk_.next();
    if (!block_.exists()) return false;
    if (block_.is_twin || tiling_.output == Output::direct) return true;
    sources_.load(block_);
    if (block_.has_twin) sources_.load(twin_ = walk_.next());
    return true;
  }

  BX_INLINE const Block& block() const { return block_; }

  // A conversion has one for its results.
  BX_INLINE char* spare_stage() const { return sources_.stage(tiling_.stages - 1); }

  BX_INLINE auto copy_directly(auto... factor) {
    return workspace_.copiers[0].copy(block_, sources_.in(block_, 0), out(),
                                      {workspace_.aheads[0], out_ahead()}, factor...);
  }

  // A direct copy's arithmetic is done where it ends up, and a scattered one's in the stage.
  [[gnu::noinline]] Run start_writing() {
    const bool in_target = sources_.count() == 0 || tiling_.output == Output::direct;
    const int y = sources_.count() > 1 ? 1 : 0;
    if (block_.ragged != written_ragged_) {
      written_ragged_ = block_.ragged;
      Shape shape;
      shape.rank = 0;
      for (int i = 0; i < tiling_.block_rank; ++i) {
        const Axis axis = block_.axis(tiling_, i);
        const i64 to = scatters() ? i64(tiling_.stage_stride[i]) * args_.size : axis.out;
        shape.add({axis.extent, to, in_target ? to : sources_.stride(0, i),
                   in_target ? to : sources_.stride(y, i)});
      }
      workspace_.writer.set_shape(shape, args_.size);
    }
    if (!scatters()) out_ahead().start_block(block_, 1);
    char* target = scatters() ? scattered_stage() : out();
    const char* x = in_target ? target : sources_.first(block_, 0);
    return {target, x, y == 1 ? sources_.first(block_, 1) : x};
  }

  BX_INLINE void finish_writing() {
    if (scatters())
      workspace_.copiers[2].copy(block_, scattered_stage(), out(), {workspace_.idle, out_ahead()});
  }

 private:
  BX_INLINE bool scatters() const { return tiling_.output == Output::scattered; }
  BX_INLINE char* scattered_stage() const {
    return args_.converts != 0 ? spare_stage() : sources_.stage(block_, 0);
  }
  BX_INLINE Lookahead& out_ahead() const { return workspace_.aheads[2]; }
  BX_INLINE char* out() const { return reinterpret_cast<char*>(block_.origins.out); }

  const KernelArgs& args_;
  const Tiling& tiling_;
  const Sources<Cell> sources_;
  Workspace<Cell>& workspace_;
  Walk walk_;
  Block block_{};
  Block twin_;
  u64 written_ragged_ = ~0ULL;  // of the shape that the writer has
};

}  // namespace bx::BX_TARGET

// out = alpha*x + beta*y, for every kernel kind but `panels`. One thread runs a task, block by
// block:
//
//     term --Copier--> stage --Writer--> out
//        (registers)  (cache)  (arithmetic, whole lines, prefetch of the next block)
//
// The first step knows only the element size and the second only the arithmetic, so a new layout
// and a new dtype never multiply. A term that is in the output's order skips the first step, and a
// plain move within the cache skips the second.
#pragma once

#include "cpu/arithmetic.hpp"
#include "cpu/sources.hpp"

namespace bx::BX_TARGET {

// All of a task that does not depend on the arithmetic.
class Route {
 public:
  BX_INLINE Route(const KernelArgs& args, const Tiling& tiling, const Sources& sources,
                  Workspace& workspace)
      : args_(args), tiling_(tiling), sources_(sources), workspace_(workspace) {}

  [[gnu::noinline]] void start(i64 task) {
    walk_.start(args_, tiling_, tiling_.panels_of(task));
    sources_.start(walk_, workspace_.writer.aheads);
    out_ahead().stay_idle();
    if (scatters()) workspace_.copiers[2].set_route(tiling_, kStage, &Axis::out, args_.size);
    if (!tiling_.prefetches_out) return;
    out_ahead().follow(tiling_, walk_, &Axis::out, &Origins::out, args_.size, false);
    if (!scatters()) workspace_.writer.aheads.add(out_ahead());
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

  BX_INLINE auto copy_directly(auto... factor) {
    return workspace_.copiers[0].copy(block_, sources_.in(block_, 0), out(), workspace_.aheads[0],
                                      factor...);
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
    if (!scatters()) out_ahead().start_block(block_, 4);
    char* target = scatters() ? sources_.stage(block_, 0) : out();
    const char* x = in_target ? target : sources_.first(block_, 0);
    return {target, x, y == 1 ? sources_.first(block_, 1) : x};
  }

  BX_INLINE void finish_writing() {
    if (scatters())
      workspace_.copiers[2].copy(block_, sources_.stage(block_, 0), out(), out_ahead());
  }

 private:
  BX_INLINE bool scatters() const { return tiling_.output == Output::scattered; }
  BX_INLINE Lookahead& out_ahead() const { return workspace_.aheads[2]; }
  BX_INLINE char* out() const { return reinterpret_cast<char*>(block_.origins.out); }

  const KernelArgs& args_;
  const Tiling& tiling_;
  const Sources sources_;
  Workspace& workspace_;
  Walk walk_;
  Block block_{};
  Block twin_;
  u64 written_ragged_ = ~0ULL;  // of the shape that the writer has
};

template <Type T, int Size>
class Combiner {
 public:
  BX_INLINE Combiner(const KernelArgs& args, const Tiling& tiling, char* memory)
      : tiling_(tiling),
        terms_(args),
        workspace_(*reinterpret_cast<Workspace*>(memory)),
        route_(args, tiling, Sources(tiling, terms_.count, terms_.starts_with_y, Size, workspace_),
               workspace_) {}

  BX_INLINE void run(i64 task) {
    route_.start(task);
    while (route_.load_next()) {
      if (tiling_.output == Output::direct && terms_.count > 0 && copy_directly()) continue;
      if (terms_.count == 0) {
        write(Fill{});
      } else if (!is_plain_move() && terms_.is_move) {
        if constexpr (Size >= 8) write(Conjugate(Size));
      } else if (terms_.is_move) {
        if (tiling_.output != Output::scattered) write(Move{});
      } else if constexpr (T != Type::bits) {
        terms_.count == 1 ? write(terms_.template sum<1>()) : write(terms_.template sum<2>());
      }
      route_.finish_writing();
    }
    if (tiling_.output == Output::streamed) fence_streams();
  }

 private:
  BX_INLINE bool is_plain_move() const { return terms_.is_move && !terms_.conjugate[0]; }

  // Returns whether that was all there is to do.
  BX_INLINE bool copy_directly() {
    if constexpr (T == Type::f32 || T == Type::f64) {
      if (!terms_.is_move) return route_.copy_directly(terms_.factor[0].real);
    }
    route_.copy_directly();
    return is_plain_move();
  }

  template <class Operation>
  BX_INLINE void write(const Operation& operation) {
    const Run first = route_.start_writing();
    if (tiling_.output == Output::streamed) {
      workspace_.writer.stream_block(operation, first, route_.block());
    } else {
      workspace_.writer.store_block(operation, first);
    }
  }

  const Tiling& tiling_;
  Terms<T> terms_;
  Workspace& workspace_;
  Route route_;
};

}  // namespace bx::BX_TARGET

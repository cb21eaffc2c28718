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
#include "cpu/route.hpp"

namespace bx::BX_TARGET {

template <Type T, int Cell = kAnyCell>
class Combiner {
 public:
  BX_INLINE Combiner(const KernelArgs& args, const Tiling& tiling, char* memory)
      : tiling_(tiling),
        size_(args.size),
        terms_(args),
        workspace_(*reinterpret_cast<Workspace<Cell>*>(memory)),
        route_(args, tiling, Sources(args, tiling, terms_.count, terms_.starts_with_y, workspace_),
               workspace_) {}

  BX_INLINE void run(i64 task) {
    route_.start(task);
    while (route_.load_next()) {
      if (tiling_.output == Output::direct && terms_.count > 0 && copy_directly()) continue;
      if (!terms_.is_plain_move()) {
        terms_.template with_operation<Cell == kAnyCell || Cell >= 8>(
            size_, [&](const auto& operation) __attribute__((always_inline)) { write(operation); });
      } else if (tiling_.output != Output::scattered) {
        write(Move{});
      }
      route_.finish_writing();
    }
    if (tiling_.output == Output::streamed) fence_streams();
  }

 private:
  // Returns whether that was all there is to do.
  BX_INLINE bool copy_directly() {
    if constexpr (T == Type::f32 || T == Type::f64) {
      if (!terms_.is_move) return route_.copy_directly(terms_.factor[0].real);
    }
    route_.copy_directly();
    return terms_.is_plain_move();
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
  int size_;
  Terms<T> terms_;
  Workspace<Cell>& workspace_;
  Route<Cell> route_;
};

}  // namespace bx::BX_TARGET

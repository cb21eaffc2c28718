// Software prefetch. A block is hundreds of short runs of memory, which is more than hardware
// prefetchers can follow, so each block is fetched during the work before it is read. A core can
// wait for only a couple of dozen lines at once, so they are spread evenly over that work.
#pragma once

#include "cpu/loop_nest.hpp"
#include "cpu/vectors.hpp"
#include "cpu/walk.hpp"

namespace bx::BX_TARGET {

// What is copied or written between two calls of the prefetcher. Far more overloads memory's queue.
constexpr i64 kBurstBytes = 512;

// How many pieces to copy between prefetches: two bursts, since a copy's loop is slow to start.
BX_INLINE i64 burst_of(i64 piece_bytes) {
  return max<i64>(2 * kBurstBytes >> (63 - __builtin_clzll(piece_bytes)), 1);
}

class Prefetcher {
 public:
  BX_INLINE void start(const Tiling& tiling) {
    write_weight_ = tiling.write_weight;
    credit_ = kIdle;
    waiting_ = nullptr;
    for (Part& part : parts_) part.edges = kNoEdges;
  }

  // Spreads the prefetches that `wanted` lists, as Tiling::prefetched does, over so much work.
  [[gnu::noinline]] void aim(const KernelArgs& args, const Tiling& tiling, const Block& current,
                             const Block& next, u32 wanted, i64 work) {
    while (waiting_) step();
    i64 steps = 0;
    // Each goes to the front of the list, so the lowest bit's is fetched first.
    while (wanted != 0) {
      const int bit = 31 - __builtin_clz(wanted);
      wanted ^= 1U << bit;
      const int o = bit % kOfNextBlock;
      const Block& block = bit < kOfNextBlock ? current : next;
      if (!block.exists()) continue;
      Part& part = parts_[o];
      if (std::exchange(part.edges, block.edges) != block.edges) part.cover(args, tiling, o);
      part.steps.offset[0] = reinterpret_cast<i64>(block.at[o]);
      steps += part.step_count;
      part.next = std::exchange(waiting_, &part);
      credit_ = 0;
    }
    work_per_step_ = quotient(work, max<i64>(steps, 1));
  }

  // So many bytes are about to be copied,
  BX_INLINE void advance(i64 work) {
    credit_ += work;
    if (credit_ > 0) catch_up();
  }

  // or written.
  BX_INLINE void advance_writing(i64 bytes) { advance(bytes * write_weight_); }

 private:
  static constexpr i64 kIdle = -(1LL << 62);
  static constexpr int kStepLines = 8;

  // One operand's lines in a block. A step takes up to eight runs side by side, since memory serves
  // several streams faster than one.
  struct Part {
    i64 offsets[kStepLines];
    LoopNest<1> steps;  // its offset is an address
    i64 step_count;
    Edges edges;  // of the blocks that all this is for
    Part* next;

    BX_INLINE void cover(const KernelArgs& args, const Tiling& tiling, int operand) {
      Shape<1> shape;
      for (int i = 0; i < tiling.block_rank; ++i) {
        const int axis = tiling.block_axes[i];
        const i64 pitch = tiling.axes[axis].stride[operand];
        if (pitch != 0) shape.add({tiling.side(axis, edges), {pitch}});
      }
      u8 order[kBlockRank];
      shape.order_by(0, order);
      // A run takes in gaps of less than a line.
      i64 lowest = 0;
      i64 span = args.operands[operand].element.size;
      for (int i = 0; i < shape.rank; ++i) {
        AxisOf<1>& axis = shape.axes[order[i]];
        if (magnitude(axis.stride[0]) >= span + kLineBytes) break;
        lowest += min<i64>(axis.stride[0], 0) * (axis.extent - 1);
        span += magnitude(axis.stride[0]) * (std::exchange(axis.extent, 1) - 1);
      }
      Shape<1> outer;
      for (int i = 0; i < shape.rank; ++i) outer.add(shape.axes[i]);
      const AxisOf<1> rows = outer.axis(0);
      int width = kStepLines;
      while (width > rows.extent) width /= 2;
      for (int i = 0; i < kStepLines; ++i)
        offsets[i] = lowest + i % width * rows.stride[0] + min(i / width * kLineBytes, span - 1);
      // The last step ends at a run's last byte, wherever its lines begin.
      steps.clear();
      step_count = steps.add({span + kLineBytes - 1, {1}}, kStepLines / width * kLineBytes);
      for (int i = 0; i < outer.rank; ++i)
        step_count *= steps.add(outer.axes[i], i == 0 ? width : 1);
    }
  };

  BX_INLINE void step() {
    Part& part = *waiting_;
    const char* const first = reinterpret_cast<const char*>(part.steps.offset[0]);
#pragma GCC unroll 8
    for (const i64 offset : part.offsets) prefetch(first + offset);
    if (part.steps.advance()) return;
    waiting_ = part.next;
    if (!waiting_) credit_ = kIdle;
  }

  [[gnu::noinline]] void catch_up() {
    for (; credit_ > 0; credit_ -= work_per_step_) step();
  }

  i64 credit_;  // work that no step has answered yet
  i64 work_per_step_;
  i64 write_weight_;
  Part* waiting_;  // the list of those not yet fetched
  Part parts_[kArrays];
};

}  // namespace bx::BX_TARGET

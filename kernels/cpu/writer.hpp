// Goes through a block, and has an operation (evaluator.hpp) store or stream its runs.
#pragma once

#include "cpu/lines.hpp"

namespace bx::BX_TARGET {

class Writer {
 public:
  // Advanced between stores, to fetch what comes next.
  Prefetchers prefetchers;

  BX_INLINE void set_shape(const Shape<kOperands>& shape, int size) {
    const int run_rank = int(shape.rank > 0 && shape.axes[0].stride[kOut] == size);
    size_ = size;
    length_ = shape.volume(0, run_rank);
    along_ = run_rank > 0 ? shape.axes[0] : Axis{1, {}};
    runs_ = run_rank < shape.rank ? shape.axes[run_rank] : Axis{1, {}};
    outer_.cover_from(shape, run_rank + 1);
  }

  [[gnu::noinline]] void write_block(auto& operation, const Pointers& first, const Block& block,
                                     const Tiling& tiling) {
    const i64 bytes = length_ * size_;
    const bool streams = tiling.output == Output::streamed && bytes >= kLineBytes;
    if (block.place == 0) next_carry_ = carry_lines_;
    do {
      Pointers run = first;
      run.move(outer_.offset);
      Destination to{run.at[kOut], runs_.stride[kOut], runs_.extent};
      to.prefetchers = prefetchers.or_none();
      const bool is_in_place = run.at[kOut] == run.at[kX] || run.at[kOut] == run.at[kY];
      if (streams || (bytes >= kLongRunBytes && !is_in_place)) to.head_mask = -size_;
      streams ? stream_runs(operation, run, to, block) : operation(run, runs_, length_, to);
    } while (outer_.advance());
  }

 private:
  // For shorter runs, aligned stores do not repay the extra line.
  static constexpr i64 kLongRunBytes = 512;
  static constexpr i64 kEdgeRuns = 16;

  // A partial line that no other block completes goes through the cache. Such a store holds up all
  // others until its line arrives, so a few runs' edges are asked for first, and written last.
  BX_INLINE void stream_runs(auto& operation, Pointers run, Destination to, const Block& block) {
    const i64 bytes = length_ * size_;
    const i64 line = quotient(kLineBytes, size_);
    const u64 offsets = reinterpret_cast<u64>(to.first) | (to.runs > 1 ? to.pitch : 0);
    const bool has_heads = !block.joins_front && offsets % kLineBytes != 0;
    const bool has_tails = !block.joins_back && (offsets | bytes) % kLineBytes != 0;
    to.streams = true;
    to.writes_head = block.joins_front;
    to.writes_tail = block.joins_back;
    for (i64 left = runs_.extent; left > 0; left -= to.runs, run.move(runs_.stride, to.runs)) {
      to.first = run.at[kOut];
      to.runs = has_heads || has_tails ? min(left, kEdgeRuns) : left;
      to.carry = next_carry_;
      if (block.joins_front || block.joins_back) next_carry_ += to.runs * kLineBytes;
      assert(next_carry_ <= carry_lines_ + sizeof carry_lines_);
      for (i64 i = 0; (has_heads || has_tails) && i < to.runs; ++i) {
        if (has_heads) prefetch(to.first + i * to.pitch);
        if (has_tails) prefetch(to.first + i * to.pitch + bytes - 1);
      }
      operation(run, runs_, length_, to);
#pragma GCC unroll 1
      for (int is_tail = int(!has_heads); is_tail <= int(has_tails); ++is_tail) {
        Pointers edge = run;
        edge.move(along_.stride, is_tail * (length_ - line));
        operation(edge, runs_, line, {partial_lines_, kLineBytes, to.runs});
        for (i64 i = 0; i < to.runs; ++i) {
          char* const out = edge.at[kOut] + i * to.pitch;
          const i64 cut = bytes_to_boundary(out, kLineBytes);
          const i64 at = is_tail * cut;
          if (cut > 0)
            copy_bytes(out + at, partial_lines_ + i * kLineBytes + at,
                       is_tail ? kLineBytes - cut : cut);
        }
      }
    }
  }

  int size_;
  i64 length_;  // of a run
  Axis along_;  // a run
  Axis runs_;   // from one run to the next
  char* next_carry_;
  LoopNest<kOperands> outer_;
  alignas(kLineBytes) char partial_lines_[kEdgeRuns * kLineBytes];
  char carry_lines_[kCarriedLines * kLineBytes];  // a line for each run of a band
};

}  // namespace bx::BX_TARGET

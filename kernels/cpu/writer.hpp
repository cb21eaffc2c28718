// Goes through a block run by run, and has an operation store or stream each. An operation has
//
//     start_run(pointers)            the run's first element in each input
//     (first, count, to, store)      computes so many of its elements
#pragma once

#include "cpu/prefetcher.hpp"

namespace bx::BX_TARGET {

// Only whole, aligned lines are streamed.
enum class Store : int { cached, streamed };

class Writer {
 public:
  // Those that keep memory busy while it writes.
  Prefetchers prefetchers;

  BX_INLINE void set_shape(const Shape<kOperands>& shape, int size, int burst) {
    const int run_rank = int(shape.rank > 0 && shape.axes[0].stride[kOut] == size);
    shift_ = __builtin_ctz(size);
    burst_ = burst;
    length_ = shape.volume(0, run_rank);
    rows_ = run_rank < shape.rank ? shape.axes[run_rank] : Axis{1, {}};
    outer_.cover_from(shape, run_rank + 1);
  }

  // Through the cache. A long run's first few elements go by themselves, so that no later store
  // straddles two lines.
  [[gnu::noinline]] void store_block(auto& operation, const Pointers& first) {
    const bool aligns = length_ << shift_ >= kLongRunBytes;
    for_each_run(operation, first, [&](char* out) __attribute__((always_inline)) {
      const i64 head = aligns ? bytes_to_boundary(out, kVectorBytes) >> shift_ : 0;
      if (head > 0) operation(0, head, out, Store::cached);
      write(operation, out, head, length_, Store::cached);
    });
  }

  // Past the cache, which only whole lines can do. A line that two blocks share is put together
  // from the last line's worth of one run, which waits in the carry, and the first of the next.
  // Any other partial line goes through the cache.
  [[gnu::noinline]] void stream_block(auto& operation, const Pointers& first, const Block& block) {
    if (block.place == 0) carry_ = carried_;
    const i64 line = kLineBytes >> shift_;
    const i64 length = length_;
    const bool joins_front = block.joins_front;
    const bool joins_back = block.joins_back;
    for_each_run(operation, first, [&](char* out) __attribute__((always_inline)) {
      const i64 head = min(bytes_to_boundary(out, kLineBytes) >> shift_, length);
      const i64 tail = head + ((length - head) & -line);
      if (head > 0 && joins_front) {
        copy_bytes(joint_, carry_, kLineBytes);
        operation(0, line, joint_ + kLineBytes, Store::cached);
      } else if (head > 0) {
        write_edge(operation, out, 0, head);
      }
      write(operation, out, head, tail, Store::streamed);
      if (head > 0 && joins_front) {
        for (i64 at = head << shift_, end = at + kLineBytes; at < end; at += kVectorBytes)
          stream(out - kLineBytes + at, load<Words>(joint_ + at));
      }
      if (tail < length && joins_back) {
        assert(carry_ < carried_ + sizeof carried_);
        operation(length - line, line, carry_, Store::cached);
      } else if (tail < length) {
        write_edge(operation, out, tail, length);
      }
      carry_ += joins_front || joins_back ? kLineBytes : 0;
    });
  }

 private:
  static constexpr i64 kLongRunBytes = 2048;
  static constexpr i64 kEdgeRunsAhead = 8;

  BX_INLINE void for_each_run(auto& operation, const Pointers& first, auto write_run) {
    const Axis rows = rows_;
    do {
      Pointers run = first;
      run.move(outer_.offset);
      for (i64 left = rows.extent; left > 0; --left, run.move(rows.stride)) {
        operation.start_run(run);
        write_run(run.at[kOut]);
      }
    } while (outer_.advance());
  }

  // A short remainder joins the last burst.
  BX_INLINE void write(auto& operation, char* out, i64 at, i64 end, Store store) {
    for (i64 count = 0; at < end; at += count) {
      count = end - at < burst_ + burst_ / 2 ? end - at : burst_;
      prefetchers.advance(count << shift_);
      operation(at, count, out + (at << shift_), store);
    }
  }

  // A store that misses the cache holds up all others until its line arrives, so a later run's line
  // is asked for meanwhile.
  BX_INLINE void write_edge(auto& operation, char* out, i64 at, i64 end) const {
    prefetch(out + (at << shift_) + kEdgeRunsAhead * rows_.stride[kOut]);
    operation(at, end - at, out + (at << shift_), Store::cached);
  }

  int shift_;  // from elements to bytes
  i64 burst_;
  i64 length_;  // of a run
  Axis rows_;
  char* carry_;
  LoopNest<kOperands> outer_;
  alignas(kLineBytes) char joint_[2 * kLineBytes];
  char carried_[kCarriedLines * kLineBytes];  // a line for each run of a band
};

}  // namespace bx::BX_TARGET

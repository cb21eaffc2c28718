// Applies an operation to a block's terms, and stores or streams the output, run by run.
#pragma once

#include <functional>

#include "cpu/arithmetic.hpp"
#include "cpu/lookahead.hpp"

namespace bx::BX_TARGET {

// One run of the output with its terms. A term may be the very memory that is being written.
struct Run {
  char* out;
  const char* x;
  const char* y;

  BX_INLINE Run moved(i64 to_out, i64 to_x, i64 to_y) const {
    return {out + to_out, x + to_x, y + to_y};
  }
  BX_INLINE Run from(i64 offset) const { return moved(offset, offset, offset); }
};

// Less than a line, without reading or writing a byte beyond it.
template <class Operation>
[[gnu::noinline]] void write_fragment(const Operation& operation, Run run, i64 bytes) {
  if (bytes >= kVectorBytes) {
    const i64 last = bytes - kVectorBytes;
    const Words tail = operation(run.x + last, run.y + last);
    for (i64 at = 0; at < last; at += kVectorBytes)
      store(run.out + at, operation(run.x + at, run.y + at));
    return store(run.out + last, tail);
  }
  if constexpr (std::is_same_v<Operation, Move>)
    return copy_bytes<kVectorBytes / 2>(run.out, run.x, bytes);
  alignas(kVectorBytes) char x[kVectorBytes]{};
  alignas(kVectorBytes) char y[kVectorBytes]{};
  if constexpr (Operation::kTerms > 0) copy_bytes<kVectorBytes / 2>(x, run.x, bytes);
  if constexpr (Operation::kTerms > 1) copy_bytes<kVectorBytes / 2>(y, run.y, bytes);
  store(x, operation(x, y));
  copy_bytes<kVectorBytes / 2>(run.out, x, bytes);
}

class Writer {
 public:
  // Those that keep memory busy while it writes.
  Lookaheads aheads;

  // Each operand's strides are its own or a stage's.
  BX_INLINE void set_shape(const Shape& shape, int size) {
    const int run_rank = int(shape.rank > 0 && shape.axes[0].out == size);
    size_ = size;
    bytes_ = run_rank == 1 ? shape.axes[0].extent * size : size;
    rows_ = run_rank < shape.rank ? shape.axes[run_rank] : Axis{1, 0, 0, 0};
    outer_.cover_without(shape, run_rank == 1 ? 3 : 1);
    offsets_ = bytes_;
    for (int i = run_rank; i < shape.rank; ++i) offsets_ |= shape.axes[i].out;
  }

  // Through the cache. The ragged ends are whole vectors that overlap the aligned middle; they are
  // computed first and stored last, in case the output is also a term.
  template <class Operation>
  [[gnu::noinline]] void store_block(const Operation& shared, Run first) {
    const Operation operation = shared;
    const i64 bytes = bytes_;
    const i64 size = size_;
    const i64 last = bytes - kVectorBytes;
    for_each_run(first, [&](Run run) __attribute__((always_inline)) {
      if (last < 0) return write_fragment(shared, run, bytes);
      const auto compute = [&](i64 at) __attribute__((always_inline)) {
        return operation(run.x + at, run.y + at);
      };
      const Words head = compute(0);
      const Words tail = compute(last);
      // A complex number at half its alignment must not be split between two vectors.
      const i64 begin = (bytes_to_boundary(run.out + 1, kVectorBytes) + 1) & -size;
      i64 at = for_each_line(begin, bytes, [&](i64 line) __attribute__((always_inline)) {
        for (int i = 0; i < kLineBytes; i += kVectorBytes)
          store(run.out + line + i, compute(line + i));
      });
      for (; at < last; at += kVectorBytes) store(run.out + at, compute(at));
      store(run.out, head);
      store(run.out + last, tail);
    });
  }

  // Past the cache, which only whole lines can do. `prepare` may put other terms in a run's place.
  template <class Operation, class Prepare = std::identity>
  BX_INLINE void stream_block(const Operation& operation, Run first, const Block& block,
                              Prepare prepare = {}) {
    if (block.place == 0) carry_ = carried_;
    const bool has_whole_lines = (offsets_ | reinterpret_cast<u64>(first.out)) % kLineBytes == 0;
    if (has_whole_lines && !block.joins_front && !block.joins_back) {
      stream_runs<false>(operation, first, false, false, prepare);
    } else {
      stream_runs<true>(operation, first, block.joins_front, block.joins_back, prepare);
    }
  }

  BX_INLINE i64 run_bytes() const { return bytes_; }

  BX_INLINE void for_each_run(Run first, auto function) {
    const Axis rows = rows_;
    do {
      Run run = first.moved(outer_.out, outer_.x, outer_.y);
      for (i64 left = rows.extent; left > 0; --left, run = run.moved(rows.out, rows.x, rows.y))
        function(run);
    } while (outer_.advance());
  }

 private:
  static constexpr int kVectors = kLineBytes / kVectorBytes;
  static constexpr i64 kBurstBytes = 512;  // between two prefetches
  static constexpr i64 kEdgeRunsAhead = 8;

  // Returns where the last whole line ends.
  BX_INLINE i64 for_each_line(i64 at, i64 bytes, auto function) {
    for (i64 end = 0; end < bytes;) {
      const i64 burst = min(bytes - end, kBurstBytes);
      aheads.advance(burst);
      for (end += burst; at + kLineBytes <= end; at += kLineBytes) function(at);
    }
    return at;
  }

  // A line that two blocks share is computed by both, each reading a little beyond its own part,
  // and they are blended. Any other that is not whole goes through the cache. Such a store holds up
  // all others until its line arrives, so a later run's is asked for meanwhile.
  template <bool IsRagged, class Operation>
  [[gnu::noinline]] void stream_runs(const Operation& shared, Run first, bool joins_front,
                                     bool joins_back, auto prepare) {
    const Operation operation = shared;
    const i64 bytes = bytes_;
    char* carry = carry_;
    for_each_run(first, [&](Run run) __attribute__((always_inline)) {
      run = prepare(run);
      Words line[kVectors];
      const auto compute = [&](i64 at) __attribute__((always_inline)) {
        for (int i = 0; i < kVectors; ++i)
          line[i] = operation(run.x + at + i * kVectorBytes, run.y + at + i * kVectorBytes);
      };
      // A line's stores go out back to back, so that the core never holds half of one.
      const auto stream_line = [&](i64 at) __attribute__((always_inline)) {
        for (int i = 0; i < kVectors; ++i) stream(run.out + at + i * kVectorBytes, line[i]);
      };
      const auto write_edge = [&](i64 at, i64 end) __attribute__((always_inline)) {
        prefetch(run.out + at + kEdgeRunsAhead * rows_.out);
        write_fragment(shared, run.from(at), end - at);
      };

      i64 at = IsRagged ? bytes_to_boundary(run.out, kLineBytes) : 0;
      if (at > 0 && joins_front) {
        compute(at - kLineBytes);
        for (int i = 0; i < kVectors; ++i) {
          line[i] = blend_at(kLineBytes - at - i * kVectorBytes,
                             load<Words>(carry + i * kVectorBytes), line[i]);
        }
        stream_line(at - kLineBytes);
      } else if (at > 0) [[unlikely]] {
        write_edge(0, min(at, bytes));
      }
      at = for_each_line(at, bytes, [&](i64 whole) __attribute__((always_inline)) {
        compute(whole);
        stream_line(whole);
      });
      if constexpr (IsRagged) {
        if (joins_back) {
          compute(at);
          for (int i = 0; i < kVectors; ++i) store(carry + i * kVectorBytes, line[i]);
        } else if (at < bytes) [[unlikely]] {
          write_edge(at, bytes);
        }
        carry += kLineBytes;
      }
    });
    carry_ = carry;
  }

  int size_;
  i64 bytes_;    // of a run
  i64 offsets_;  // the bitwise or of that, and of the output's strides
  Axis rows_;
  char* carry_;
  Nest outer_;
  // For each run of a panel, the line that it left open.
  alignas(kLineBytes) char carried_[kCarriedLines * kLineBytes];
};

}  // namespace bx::BX_TARGET

// Applies an operation to a block's sources and writes the output, row by row.
#pragma once

#include "cpu/sources.hpp"

namespace bx::BX_TARGET {

// One row of the output with its terms. A term may be the very memory that is being written.
struct Run {
  char* out;
  const char* x;
  const char* y;

  BX_INLINE Run from(i64 offset) const { return {out + offset, x + offset, y + offset}; }
};

BX_INLINE i64 bytes_to_boundary(const char* address, i64 alignment) {
  return i64(-reinterpret_cast<u64>(address) & u64(alignment - 1));
}

// Less than a vector, without reading or writing a byte beyond it.
template <class Operation>
[[gnu::noinline]] void write_fragment(Operation operation, Run run, i64 bytes) {
  alignas(kVectorBytes) char x[kVectorBytes]{};
  alignas(kVectorBytes) char y[kVectorBytes]{};
  if constexpr (Operation::kTerms > 0) copy_bytes<kVectorBytes / 2>(x, run.x, bytes);
  if constexpr (Operation::kTerms > 1) copy_bytes<kVectorBytes / 2>(y, run.y, bytes);
  store(x, operation(x, y));
  copy_bytes<kVectorBytes / 2>(run.out, x, bytes);
}

// Through the cache. The ragged ends are whole vectors that overlap the aligned middle; they are
// computed first and stored last, in case the output is also a term.
template <class Operation>
BX_INLINE void write_cached(const Operation& operation, Run run, i64 bytes, int size,
                            Prefetcher& ahead) {
  if (bytes < kVectorBytes) return write_fragment(operation, run, bytes);
  const auto compute = [&](i64 at) { return operation(run.x + at, run.y + at); };
  const i64 last = bytes - kVectorBytes;
  const Words head = compute(0);
  const Words tail = compute(last);
  // A complex number at half its alignment must not be split between two vectors.
  i64 at = bytes_to_boundary(run.out, kVectorBytes) & -size;
  for (; at + kLineBytes <= bytes; at += kLineBytes) {
    ahead.step<Operation::kTerms>(run.x + at, run.y + at);
    for (int i = 0; i < kLineBytes; i += kVectorBytes) store(run.out + at + i, compute(at + i));
  }
  for (; at < last; at += kVectorBytes) store(run.out + at, compute(at));
  store(run.out, head);
  store(run.out + last, tail);
}

template <class Operation>
[[gnu::noinline]] void write_edge(Operation operation, Run run, i64 bytes, int size) {
  Prefetcher nothing;
  write_cached(operation, run, bytes, size, nothing);
}

constexpr i64 kEdgeRowsAhead = 8;

// Whole lines bypass the cache, and only what is left at either end goes through it. Such a store
// holds up all others until its line arrives, so a later row's line is asked for meanwhile.
template <class Operation>
BX_INLINE void write_streamed(const Operation& operation, Run run, i64 begin, i64 end, int size,
                              i64 later_row, Prefetcher& ahead) {
  i64 at = min(begin + bytes_to_boundary(run.out + begin, kLineBytes), end);
  if (at > begin) {
    prefetch(run.out + begin + later_row);
    write_edge(operation, run.from(begin), at - begin, size);
  }
  for (; at + kLineBytes <= end; at += kLineBytes) {
    ahead.step<Operation::kTerms>(run.x + at, run.y + at);
    // A line's stores go out back to back, so that the core never holds half of one.
    Words line[kLineBytes / kVectorBytes];
    for (int i = 0; i < kLineBytes; i += kVectorBytes) {
      line[i / kVectorBytes] = operation(run.x + at + i, run.y + at + i);
    }
    for (int i = 0; i < kLineBytes; i += kVectorBytes)
      stream(run.out + at + i, line[i / kVectorBytes]);
  }
  if (at < end) {
    prefetch(run.out + end - 1 + later_row);
    write_edge(operation, run.from(at), end - at, size);
  }
}

template <class Operation>
[[gnu::noinline]] void write_block(const Operation operation, const View out, const Sources sources,
                                   const Block& block, bool streams, Prefetcher ahead) {
  const int size = int(out.col_stride);
  auto [matrices, rows, cols] = block.extent;
  i64 bytes = cols * size;
  // Rows that follow each other in every operand are one run, and so are matrices.
  const auto adjoin = [&](i64 View::* stride) {
    return out.*stride == bytes && (Operation::kTerms < 1 || sources.x.*stride == bytes) &&
           (Operation::kTerms < 2 || sources.y.*stride == bytes);
  };
  const bool trim_front = block.trim_front;
  const bool trim_back = block.trim_back;
  if (!trim_front && !trim_back && adjoin(&View::row_stride)) {
    bytes *= std::exchange(rows, 1);
    if (adjoin(&View::matrix_stride)) bytes *= std::exchange(matrices, 1);
  }

  for (i64 m = 0; m < matrices; ++m) {
    Run run{out.at(m, 0), sources.x.at(m, 0), sources.y.at(m, 0)};
    for (i64 row = 0; row < rows; ++row) {
      ahead.start_row<Operation::kTerms>(run.x, run.y, bytes);
      if (streams) {
        const i64 begin = trim_front ? bytes_to_boundary(run.out, kLineBytes) : 0;
        const i64 excess = i64(reinterpret_cast<u64>(run.out + bytes) % kLineBytes);
        write_streamed(operation, run, begin, trim_back ? bytes - excess : bytes, size,
                       kEdgeRowsAhead * out.row_stride, ahead);
      } else {
        write_cached(operation, run, bytes, size, ahead);
      }
      run = {run.out + out.row_stride, run.x + sources.x.row_stride, run.y + sources.y.row_stride};
    }
  }
}

}  // namespace bx::BX_TARGET

// Software prefetch. A block is hundreds of short runs of memory, which is more than hardware
// prefetchers can follow. A core can wait for only a couple of dozen lines, and drops requests
// beyond that, so the art is to ask steadily: a line for each line that is used, never in bursts.
#pragma once

#include "cpu/tiling.hpp"
#include "cpu/vectors.hpp"
#include "cpu/view.hpp"

namespace bx::BX_TARGET {

// Goes through evenly spaced runs in address order, a line a call. Going across the runs instead
// would queue every request behind one cache set when their pitch is a power of two.
class RunCursor {
 public:
  RunCursor() = default;

  BX_INLINE RunCursor(const char* first, i64 bytes, i64 pitch)
      : lines_(ceil_div(bytes, kLineBytes)),
        gap_(pitch - lines_ * kLineBytes),
        left_(lines_),
        next_(first) {}

  // The runs of a block. It stays idle if the elements are too far apart to form any.
  BX_INLINE static RunCursor over(View view, Extent extent, int size) {
    if (extent.rows > 1 && view.runs_down()) {
      view = view.transposed();
      extent = extent.transposed();
    }
    if (view.col_stride <= 0 || view.col_stride > kLineBytes) return {};
    i64 bytes = (extent.cols - 1) * view.col_stride + size;
    i64 pitch = view.row_stride;
    // Runs with less than a line between them are one run, and so are matrices.
    const auto join = [&](i64 runs) {
      if (pitch < 0 || pitch >= bytes + kLineBytes) return runs == 1;
      bytes += (runs - 1) * pitch;
      return true;
    };
    if (join(extent.rows)) {
      pitch = view.matrix_stride;
      if (join(extent.matrices)) pitch = bytes;
    }
    return {view.origin + kLineBytes - 1, bytes, pitch};
  }

  BX_INLINE bool is_idle() const { return lines_ == 0; }

  BX_INLINE void fetch_line() {
    prefetch(next_);
    next_ += kLineBytes;
    if (--left_ == 0) {
      next_ += gap_;
      left_ = lines_;
    }
  }

 private:
  i64 lines_ = 0;
  i64 gap_ = 0;
  i64 left_ = 0;
  const char* next_ = nullptr;
};

// What to ask for while the rows of a block's terms are read: the next block, if there is a cursor
// for it, and otherwise the same place a few rows on.
class Prefetcher {
 public:
  Prefetcher() = default;

  BX_INLINE Prefetcher(const View& x, const View& y, i64 row_bytes, const RunCursor& next_block)
      : x_(distance(x, row_bytes)), y_(distance(y, row_bytes)), next_block_(next_block) {}

  // The row ahead meets the line boundaries elsewhere, so its ends are asked for by name.
  template <int Terms>
  BX_INLINE void start_row(const char* x, const char* y, i64 bytes) const {
    if (!next_block_.is_idle()) return;
    fetch_ahead<Terms>(x, y);
    fetch_ahead<Terms>(x + bytes - 1, y + bytes - 1);
  }

  // Call once for each line that is read.
  template <int Terms>
  BX_INLINE void step(const char* x, const char* y) {
    if (next_block_.is_idle()) {
      fetch_ahead<Terms>(x, y);
    } else if ((reinterpret_cast<u64>(x) & kLineBytes) != 0) {
      // Lines leave a stage twice as fast as memory delivers them, so this gets half the block.
      next_block_.fetch_line();
    }
  }

 private:
  // What arrives in the time that memory takes to answer, with some to spare.
  static constexpr i64 kDistance = 2048;

  BX_INLINE static i64 distance(const View& view, i64 row_bytes) {
    if (row_bytes > kDistance || view.row_stride == row_bytes) return kDistance;
    return ceil_div(kDistance, max(row_bytes, kLineBytes)) * view.row_stride;
  }

  template <int Terms>
  BX_INLINE void fetch_ahead(const char* x, const char* y) const {
    if constexpr (Terms > 0) prefetch(x + x_);
    if constexpr (Terms > 1) prefetch(y + y_);
  }

  i64 x_ = 0;
  i64 y_ = 0;
  RunCursor next_block_;
};

}  // namespace bx::BX_TARGET

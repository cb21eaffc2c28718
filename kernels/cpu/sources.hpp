// Brings a block's terms into row order, and meanwhile asks memory for the next block's.
#pragma once

#include "cpu/arithmetic.hpp"
#include "cpu/walk.hpp"

namespace bx::BX_TARGET {

// The terms of a block, each contiguous along its rows.
struct Sources {
  View x;
  View y;
};

BX_INLINE View stage_view(char* stage, const Tiling& tiling, const Block& block, int size) {
  return {stage, block.extent.rows * tiling.pitch, tiling.pitch, size};
}

// A term that is in row order already is read where it lies. Others go to one of the two stages,
// and so does any term that the block's mirror image is about to overwrite.
template <Type T, int Size>
BX_INLINE Sources load_sources(const KernelArgs& args, const Tiling& tiling, const Terms<T>& terms,
                               const Block& block, char* stages) {
  const auto load_term = [&](bool is_y, char* stage) {
    const View term = block.term(args, is_y);
    const bool is_mirror = tiling.swaps && term.col_stride == args.out.row_stride;
    const bool has_gaps = tiling.packed && term.row_stride != tiling.pitch;
    if (term.col_stride == Size && !is_mirror && !has_gaps) return term;
    const View staged = stage_view(stage, tiling, block, Size);
    copy_block<Size>(term, staged, block.extent);
    return staged;
  };
  const View x =
      terms.count > 0 ? load_term(terms.starts_with_y, stages) : View{stages, 0, 0, Size};
  return {x, terms.count > 1 ? load_term(true, stages + kStageBytes) : x};
}

// Prefetches one term of a block, a line for each line of the current block that is written.
// Hardware prefetchers lose track of so many short runs, and without this, memory would stand idle
// while a block is written and the core while it is read.
class Lookahead {
 public:
  Lookahead() = default;

  BX_INLINE Lookahead(View view, Extent extent, int size) {
    const auto distance = [](i64 stride) { return max(stride, -stride); };
    if (extent.rows > 1 && distance(view.row_stride) < distance(view.col_stride)) {
      view = view.transposed();
      extent = extent.transposed();
    }
    if (view.col_stride <= 0 || view.col_stride > kLineBytes) return;
    i64 bytes = (extent.cols - 1) * view.col_stride + size;
    runs_ = extent.rows;
    pitch_ = view.row_stride;
    // Runs with less than a line between them are one run, and so are matrices.
    const auto join_runs = [&] {
      if (pitch_ < 0 || pitch_ >= bytes + kLineBytes) return;
      bytes += (runs_ - 1) * pitch_;
      runs_ = 1;
    };
    join_runs();
    if (runs_ == 1) {
      runs_ = extent.matrices;
      pitch_ = view.matrix_stride;
      join_runs();
    }
    const u64 address = reinterpret_cast<u64>(view.origin);
    const i64 lead = pitch_ % kLineBytes == 0 ? i64(address % kLineBytes) : kLineBytes - size;
    length_ = bytes + lead;
    run_ = view.origin;
  }

  BX_INLINE void fetch_line() {
    if (runs_ == 0) return;
    prefetch(run_ + offset_);
    offset_ += kLineBytes;
    if (offset_ >= length_) {
      offset_ = 0;
      run_ += pitch_;
      --runs_;
    }
  }

  BX_INLINE void finish() {
    while (runs_ > 0) fetch_line();
  }

 private:
  const char* run_ = nullptr;
  i64 offset_ = 0;
  i64 length_ = 0;
  i64 pitch_ = 0;
  i64 runs_ = 0;
};

struct Lookaheads {
  Lookahead x;
  Lookahead y;

  template <int Terms>
  BX_INLINE void fetch_line() {
    if constexpr (Terms > 0) x.fetch_line();
    if constexpr (Terms > 1) y.fetch_line();
  }

  BX_INLINE void finish() {
    x.finish();
    y.finish();
  }
};

template <Type T>
BX_INLINE Lookaheads look_ahead(const KernelArgs& args, const Tiling& tiling, const Terms<T>& terms,
                                const Block& next) {
  Lookaheads ahead;
  if (!tiling.prefetches || next.is_empty()) return ahead;
  if (terms.count > 0) ahead.x = {next.term(args, terms.starts_with_y), next.extent, args.size};
  if (terms.count > 1) ahead.y = {next.term(args, true), next.extent, args.size};
  return ahead;
}

}  // namespace bx::BX_TARGET

// The order in which a task visits its blocks. A band is a few blocks that follow each other in a
// transposed term, so that its runs go on. Bands follow each other in the output, so that the lines
// which one leaves open are completed by the next.
//
//                 the output's runs ->
//                 +---+---+---+
//     the term's  | 0 | 3 | 6 |        Three bands of three blocks.
//     runs   |    | 1 | 4 | 7 |
//            v    | 2 | 5 | 8 |
//                 +---+---+---+
#pragma once

#include <utility>

#include "cpu/tiling.hpp"

namespace bx::BX_TARGET {

// A place in each operand.
struct Pointers {
  char* at[kOperands];

  BX_INLINE void move(const i64 (&strides)[kOperands], i64 by = 1) {
    for (int o = 0; o < kOperands; ++o) at[o] += by * strides[o];
  }
};

struct Block : Pointers {
  Edges edges;
  i64 band;   // negative after the task's last block
  int place;  // in its band
  // Whether its runs go on from those in the same place of the band before, and in the next one.
  bool joins_front;
  bool joins_back;
  bool has_mirror;  // its mirror image is another block,
  bool is_second;   // and that came first

  BX_INLINE bool exists() const { return band >= 0; }
};

// A band's first block, except that `edges` are its last one's.
struct Band : Block {
  int blocks;
  int axis;

  BX_INLINE Block block(const Tiling& tiling, int index) const {
    Block block = *this;
    block.place = index;
    if (index > 0) block.move(tiling.axes[axis].stride, i64(index) * tiling.axes[axis].side);
    if (index < blocks - 1) block.edges &= ~(1ULL << axis);
    return block;
  }
};

// Removes the lowest digit of a number in that base, and returns it.
BX_INLINE i64 take_digit(i64& number, i64 base) {
  const i64 rest = number < base ? 0 : quotient(number, base);
  return std::exchange(number, rest) - rest * base;
}

[[gnu::noinline]] inline void find_band(const KernelArgs& args, const Tiling& tiling, i64 index,
                                        bool mirrored, Band& band) {
  band = {{{}, 0, index, 0, false, false, mirrored, mirrored}, 1, 0};
  for (int o = 0; o < kOperands; ++o)
    band.at[o] = reinterpret_cast<char*>(args.operands[o].address);
  for (int i = 0; i < tiling.cut_rank; ++i) {
    const int own = tiling.cut_axes[i];
    const int cut = mirrored ? tiling.mirror[own] : own;
    const TiledAxis& axis = tiling.axes[cut];
    const i64 length = tiling.band_length(own);
    const i64 start = take_digit(index, tiling.axes[own].bands) * length - tiling.shift_of(own);
    const i64 rest = axis.extent - start;
    band.move(axis.stride, max<i64>(start, 0));
    if (start < 0) band.edges |= kShifted;
    if (rest <= length && axis.last_side != axis.side) band.edges |= 1ULL << cut;
    if (own != tiling.band_axis) continue;
    band.blocks = int(ceil_div(min(rest, length), axis.side));
    band.axis = cut;
  }
  if (!tiling.has_table) return;
  const u64* offsets = reinterpret_cast<const u64*>(args.table) + kArrays * index;
  for (int o = 0; o < kArrays; ++o) {
    band.at[o] = reinterpret_cast<char*>(reinterpret_cast<u64>(band.at[o]) + offsets[o]);
  }
}

class Walk {
 public:
  // In a mirrored tiling a block's image comes right after it, or if not `visits_both`, never.
  BX_INLINE void start(const KernelArgs& args, const Tiling& tiling, Range bands,
                       bool visits_both = true) {
    args_ = &args;
    tiling_ = &tiling;
    end_ = bands.end;
    visits_both_ = visits_both;
    owes_mirror_ = band_.joins_back = false;
    place_ = band_.blocks = 0;
    find_band(args, tiling, bands.begin, false, coming_);
  }

  [[gnu::noinline]] Block next() {
    if (std::exchange(owes_mirror_, false)) return mirror_.block(*tiling_, place_ - 1);
    while (place_ < band_.blocks || enter_band()) {
      Block block = band_.block(*tiling_, place_++);
      if (!tiling_->is_mirrored) return block;
      // A pair of mirror images is visited when the walk meets the one that is first in memory.
      const int key = tiling_->output == Output::reduced ? kX : kOut;
      const char* image = mirror_.block(*tiling_, block.place).at[key];
      if (image < block.at[key]) continue;
      block.has_mirror = image != block.at[key];
      owes_mirror_ = block.has_mirror && visits_both_;
      return block;
    }
    return coming_;
  }

 private:
  BX_INLINE bool enter_band() {
    if (!coming_.exists()) return false;
    const bool joins_front = band_.joins_back;
    band_ = coming_;
    place_ = 0;
    coming_.band = -1;
    if (band_.band + 1 < end_) find_band(*args_, *tiling_, band_.band + 1, false, coming_);
    if (tiling_->is_mirrored) find_band(*args_, *tiling_, band_.band, true, mirror_);
    band_.joins_front = joins_front;
    band_.joins_back = tiling_->carries && coming_.exists() && is_continued();
    return true;
  }

  // Whether each of this band's runs goes on in the coming band, with a line's worth on both sides.
  BX_INLINE bool is_continued() const {
    const Tiling& tiling = *tiling_;
    i64 length = 1;
    i64 coming_length = 1;
    Edges changes = band_.edges ^ coming_.edges;
    for (int i = 0; i < tiling.run_rank; ++i) {
      length *= tiling.side(tiling.block_axes[i], band_.edges);
      coming_length *= tiling.side(tiling.block_axes[i], coming_.edges);
      changes &= ~(1ULL << tiling.block_axes[i]);
    }
    for (int o = 0; o < kOperands; ++o) {
      const i64 bytes = length * args_->operands[o].element.size;
      const bool must_continue = o == kOut || tiling.supply[o] == Supply::unstaged;
      if (must_continue && coming_.at[o] != band_.at[o] + bytes) return false;
    }
    return changes == 0 && band_.blocks == coming_.blocks &&
           min(length, coming_length) * args_->size >= kLineBytes;
  }

  const KernelArgs* args_;
  const Tiling* tiling_;
  i64 end_;
  Band band_;
  Band mirror_;
  Band coming_;
  int place_;
  bool visits_both_;
  bool owes_mirror_;
};

}  // namespace bx::BX_TARGET

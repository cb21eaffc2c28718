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
  char* at[kOperands]{};

  BX_INLINE void move(const i64 (&strides)[kOperands], i64 by = 1) {
    for (int o = 0; o < kOperands; ++o) at[o] += by * strides[o];
  }
};

struct Block : Pointers {
  Edges edges = kNoEdges;
  i64 band = 0;
  int place = 0;            // in its band
  bool has_mirror = false;  // its mirror image is another block,
  bool is_second = false;   // and that came first

  BX_INLINE bool exists() const { return edges != kNoEdges; }
};

class Walk {
 public:
  BX_INLINE Walk(const KernelArgs& args, const Tiling& tiling, Range bands)
      : args_(args), tiling_(tiling), bands_(bands) {}

  // Of a pair of mirror images, the walk meets only the one that is first in memory.
  [[gnu::noinline]] Block next() {
    while (bands_.begin < bands_.end) {
      Block block = find(bands_.begin, place_, false);
      if (++place_ == tiling_.band_blocks) place_ = 0, ++bands_.begin;
      if (!block.exists()) continue;
      if (!tiling_.is_mirrored) return block;
      const int key = tiling_.output == Output::reduced ? kX : kOut;
      const char* const image = mirror_of(block).at[key];
      block.has_mirror = image != block.at[key];
      if (image >= block.at[key]) return block;
    }
    return {};
  }

  BX_INLINE Block mirror_of(const Block& block) const {
    return find(block.band, block.place, true);
  }

 private:
  // The last band along an axis may have no block in that place.
  [[gnu::noinline]] Block find(i64 band, int place, bool mirrored) const {
    Block block{{}, 0, band, place};
    block.has_mirror = block.is_second = mirrored;
    for (int o = 0; o < kOperands; ++o)
      block.at[o] = reinterpret_cast<char*>(args_.operands[o].address);
    for (int i = 0; i < tiling_.cut_rank; ++i) {
      const int own = tiling_.cut_axes[i];
      const int cut = mirrored ? tiling_.mirror[own] : own;
      const TiledAxis& axis = tiling_.axes[cut];
      const i64 outer = quotient(band, tiling_.axes[own].bands);
      i64 index = std::exchange(band, outer) - outer * tiling_.axes[own].bands;
      if (own == tiling_.band_axis) index = index * tiling_.band_blocks + place;
      const i64 start = index * axis.side - tiling_.shift_of(own);
      if (start >= axis.extent) return {};
      if (start + axis.side > axis.extent) block.edges |= 1ULL << cut;
      if (start < 0) block.edges |= kShifted;
      block.move(axis.stride, max<i64>(start, 0));
    }
    for (int o = 0; o < kArrays && tiling_.has_table; ++o) {
      const u64 offset = reinterpret_cast<const u64*>(args_.table)[kArrays * band + o];
      block.at[o] = reinterpret_cast<char*>(reinterpret_cast<u64>(block.at[o]) + offset);
    }
    return block;
  }

  const KernelArgs& args_;
  const Tiling& tiling_;
  Range bands_;  // that are left
  int place_ = 0;
};

}  // namespace bx::BX_TARGET

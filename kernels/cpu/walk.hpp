// The order in which a task visits its blocks. A panel is a few blocks that follow each other in a
// transposed term, so that its runs go on. Panels follow each other in the output, so that the
// lines which one leaves open are completed by the next.
//
//                 the output's runs ->
//                 +---+---+---+
//     the term's  | 0 | 3 | 6 |        Three panels of three blocks.
//     runs   |    | 1 | 4 | 7 |
//            v    | 2 | 5 | 8 |
//                 +---+---+---+
#pragma once

#include <utility>

#include "cpu/tiling.hpp"

namespace bx::BX_TARGET {

// In Block::ragged, the mark of the first block along a shifted axis.
constexpr u64 kShifted = 1ULL << 63;

struct Block {
  Origins origins;
  u64 ragged;  // a bit for each axis along which this block is the last, and shorter
  i64 panel;   // negative after the task's last block
  int place;   // in its panel
  // Whether its runs go on from those in the same place of the panel before, and in the next one.
  bool joins_front;
  bool joins_back;
  bool has_twin;  // its mirror image is another block,
  bool is_twin;   // and that came first

  BX_INLINE bool exists() const { return panel >= 0; }

  BX_INLINE i64 side(const Tiling& tiling, int axis) const {
    if (axis == 0 && (ragged & kShifted) != 0) return tiling.axes[0].side - tiling.shift;
    return (ragged >> axis & 1) != 0 ? tiling.axes[axis].last_side : tiling.axes[axis].side;
  }

  // The block's i-th axis, in a stage's order.
  BX_INLINE Axis axis(const Tiling& tiling, int i) const {
    Axis axis = tiling.axes[tiling.block_axes[i]];
    axis.extent = side(tiling, tiling.block_axes[i]);
    return axis;
  }

  BX_INLINE void move(const Axis& along, i64 by) {
    origins = {origins.out + by * along.out, origins.x + by * along.x, origins.y + by * along.y};
  }
};

// A panel's first block, except that `ragged` is its last one's.
struct Panel : Block {
  int blocks;
  int sweep_axis;

  BX_INLINE Block block(const Tiling& tiling, int index) const {
    Block block = *this;
    block.place = index;
    if (index > 0) block.move(tiling.axes[sweep_axis], i64(index) * tiling.axes[sweep_axis].side);
    if (index < blocks - 1) block.ragged &= ~(1ULL << sweep_axis);
    return block;
  }
};

// Removes the lowest digit of a number in that base, and returns it.
BX_INLINE i64 take_digit(i64& number, i64 base) {
  const i64 rest = number < base ? 0 : quotient(number, base);
  return std::exchange(number, rest) - rest * base;
}

inline Panel find_panel(const KernelArgs& args, const Tiling& tiling, i64 index,
                        bool mirrored = false) {
  Panel panel{{{args.out.address, args.x.address, args.y.address},
               0,
               index,
               0,
               false,
               false,
               mirrored,
               mirrored},
              1,
              0};
  for (int i = 0; i < tiling.cut_rank; ++i) {
    const int own = tiling.cut_axes[i];
    const int cut = mirrored ? tiling.mirror[own] : own;
    const TiledAxis& axis = tiling.axes[cut];
    const i64 length = tiling.panel_length(own);
    const i64 start = take_digit(index, tiling.axes[own].panels) * length - tiling.shift_of(own);
    const i64 rest = axis.extent - start;
    panel.move(axis, max<i64>(start, 0));
    if (start < 0) panel.ragged |= kShifted;
    if (rest <= length && axis.last_side != axis.side) panel.ragged |= 1ULL << cut;
    if (own != tiling.sweep_axis) continue;
    panel.blocks = int(ceil_div(min(rest, length), axis.side));
    panel.sweep_axis = cut;
  }
  if (tiling.has_table) {
    const i64* offsets = reinterpret_cast<const i64*>(args.table) + 3 * index;
    panel.move({1, offsets[0], offsets[1], offsets[2]}, 1);
  }
  return panel;
}

// The index along an axis of a block's first element.
inline i64 position(const Tiling& tiling, const Block& block, int axis) {
  const int own = block.is_twin ? tiling.mirror[axis] : axis;
  i64 index = block.panel;
  for (int i = 0; i < tiling.cut_rank; ++i) {
    const i64 panel = take_digit(index, tiling.axes[tiling.cut_axes[i]].panels);
    if (tiling.cut_axes[i] != own) continue;
    const i64 start = panel * tiling.panel_length(own) - tiling.shift_of(own);
    return max<i64>(start, 0) +
           (own == tiling.sweep_axis ? i64(block.place) * tiling.axes[own].side : 0);
  }
  return 0;
}

class Walk {
 public:
  // In a mirrored tiling a block's twin comes right after it, or if not `visits_twins`, never.
  BX_INLINE void start(const KernelArgs& args, const Tiling& tiling, Range panels,
                       bool visits_twins = true) {
    args_ = &args;
    tiling_ = &tiling;
    end_ = panels.end;
    visits_twins_ = visits_twins;
    owes_twin_ = panel_.joins_back = false;
    place_ = panel_.blocks = 0;
    coming_ = find_panel(args, tiling, panels.begin);
  }

  Block next() {
    if (std::exchange(owes_twin_, false)) return mirror_.block(*tiling_, place_ - 1);
    while (place_ < panel_.blocks || enter_panel()) {
      Block block = panel_.block(*tiling_, place_++);
      if (!tiling_->is_mirrored) return block;
      // Of two twins, the one that is first in memory stands for both.
      const auto key = tiling_->output == Output::reduced ? &Origins::x : &Origins::out;
      const u64 twin = mirror_.block(*tiling_, block.place).origins.*key;
      if (twin < block.origins.*key) continue;
      block.has_twin = twin != block.origins.*key;
      owes_twin_ = block.has_twin && visits_twins_;
      return block;
    }
    return coming_;
  }

 private:
  BX_INLINE bool enter_panel() {
    if (!coming_.exists()) return false;
    const bool joins_front = panel_.joins_back;
    panel_ = coming_;
    place_ = 0;
    coming_.panel = -1;
    if (panel_.panel + 1 < end_) coming_ = find_panel(*args_, *tiling_, panel_.panel + 1);
    if (tiling_->is_mirrored) mirror_ = find_panel(*args_, *tiling_, panel_.panel, true);
    panel_.joins_front = joins_front;
    panel_.joins_back = tiling_->carries && coming_.exists() && joins();
    return true;
  }

  // The line across the border is read on either side of it, so the terms must go on too.
  BX_INLINE bool joins() const {
    const Tiling& tiling = *tiling_;
    u64 bytes = args_->size;
    u64 coming_bytes = bytes;
    u64 changes = panel_.ragged ^ coming_.ragged;
    for (int i = 0; i < tiling.run_rank; ++i) {
      bytes *= panel_.axis(tiling, i).extent;
      coming_bytes *= coming_.axis(tiling, i).extent;
      changes &= ~(1ULL << tiling.block_axes[i]);
    }
    const Origins& a = panel_.origins;
    const Origins& b = coming_.origins;
    const auto goes_on = [&](int term, u64 distance) {
      return term >= args_->terms || tiling.is_staged[term] || args_->converts != 0 ||
             distance == bytes;
    };
    return changes == 0 && panel_.blocks == coming_.blocks &&
           min(bytes, coming_bytes) >= kLineBytes && b.out == a.out + bytes &&
           goes_on(0, b.x - a.x) && goes_on(1, b.y - a.y);
  }

  const KernelArgs* args_;
  const Tiling* tiling_;
  i64 end_;
  Panel panel_;
  Panel mirror_;
  Panel coming_;
  int place_;
  bool visits_twins_;
  bool owes_twin_;
};

}  // namespace bx::BX_TARGET

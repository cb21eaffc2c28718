// Chooses a block's extent along every axis, and lays a group's work-items over it.
#pragma once

#include "gpu/pass.hpp"

namespace bx::gpu {

// Work-items next to each other, along one axis.
struct Spread {
  int axis;
  int count;
};

// One halving of a block. See fragments.hpp.
struct Jump {
  int axis;
  int distance;
};

struct Block {
  AxisList order[kArrays];  // each operand's memory_order
  int box[kMaxAxes];

  int spreads;  // fastest first
  Spread spread[kMaxAxes];
  int items;

  int jumps;
  int fragment_jumps;  // the first of them
  Jump jump[32];
};

// About `volume` elements, for at most `items` work-items, which is a power of two.
Block choose_block(const Pass& pass, int volume, int items);

}  // namespace bx::gpu

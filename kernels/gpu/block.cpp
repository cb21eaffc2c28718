#include "gpu/block.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "gpu/tuning.hpp"
#include "plan/box.hpp"

namespace bx::gpu {
namespace {

// Whole sectors, where a block cuts an operand's fastest axis.
int grain(const Pass& pass) { return kSectorBytes / pass.narrowest; }

// The least side that needs no more blocks than `side` does.
int evened(const Pass& pass, int axis, int side) {
  const i64 length = pass.axes[axis].extent;
  if (side >= length) return int(length);
  return int(min<i64>(side, round_up(ceil_div(length, ceil_div(length, side)), grain(pass))));
}

int square_side(int volume) { return 1 << (std::bit_width(unsigned(volume)) - 1) / 2; }

// A long side that follows short ones is cut at a sector's end too.
int trimmed(const Axis& axis, int side) {
  const int grain = kSectorBytes >> std::countr_zero(u64(kSectorBytes | axis.stride[kOut] |
                                                         axis.stride[kX] | axis.stride[kY]));
  return side < axis.extent && side >= 2 * grain ? side & -grain : side;
}

// Gives the block long runs in every operand, along the axes where its side is still 1.
void grow(const Pass& pass, Block& block, int volume) {
  AxisList open;
  Axis axes[kMaxAxes];
  for (int a = 0; a < pass.rank; ++a) {
    volume /= block.box[a];
    if (block.box[a] > 1) continue;
    const i64 last = i64(1) << 62;  // a stride beyond any other
    axes[open.count] =
        a == pass.member_axis ? Axis{pass.axes[a].extent, {last, last, last}} : pass.axes[a];
    open.add(a);
  }
  const auto share = [&](int o) {
    return pass.arrays[o].size > 0 ? kPackBytes / pass.arrays[o].size : 0;
  };
  const int unit = pass.tile_axis > 0 ? kSectorBytes / 4 : grain(pass);
  int sides[kMaxAxes];
  choose_box(axes, open.count, {{share(kOut), share(kX), share(kY)}, max(volume, 1), unit}, sides);
  for (int i = 0; i < open.count; ++i) block.box[open.axis[i]] = trimmed(axes[i], sides[i]);
}

// Mirror images must have one shape, so a square is either cut in squares or held whole.
void choose_sides(const Pass& pass, Block& block, int volume) {
  const bool holds_matrix = pass.axes[0].extent * pass.axes[1].extent <= volume;
  if (pass.tile_axis > 0) {
    block.box[0] = block.box[pass.tile_axis] = int(pass.axes[0].extent);
  } else if (pass.mirrors && !holds_matrix) {
    block.box[0] = block.box[1] = evened(pass, 0, square_side(volume));
    return;
  } else if (pass.mirrors) {
    for (const int axis : {0, 1}) block.box[axis] = int(pass.axes[axis].extent);
  }
  if (pass.has_pairs) block.box[0] = 2;
  for (int axis = 0; axis < pass.rank; ++axis) {
    if (pass.is_in_scale_block(axis)) block.box[axis] = int(pass.axes[axis].extent);
  }
  grow(pass, block, volume);
}

// A norm's block is near square, so that there are many strips, unless a side is short. It has at
// most a fiber for each work-item unless it holds them whole, and at most a matrix for each.
void choose_norm_sides(const Pass& pass, Block& block, int volume, int items) {
  const int few_fibers = evened(pass, 1, min(square_side(volume), items));
  block.box[0] = evened(pass, 0, volume / few_fibers);
  const bool fibers_are_whole = block.box[0] == pass.axes[0].extent;
  block.box[1] = fibers_are_whole ? evened(pass, 1, volume / block.box[0]) : few_fibers;
  if (pass.rank > 2 && fibers_are_whole && block.box[1] == pass.axes[1].extent) {
    const int room = min(volume / (block.box[0] * block.box[1]), items);
    block.box[2] = int(min<i64>(pass.axes[2].extent, std::bit_floor(unsigned(room))));
  }
}

// For each axis, the fewest elements that any operand has before it (or up to its end, if
// `inclusive`), in a box with these sides. The leading operand's count `handicap` times.
void count_nearer(const Pass& pass, const Block& block, const int* sides, bool inclusive,
                  int leader, int handicap, int* nearer) {
  std::fill_n(nearer, pass.rank, std::numeric_limits<int>::max());
  for (int o = 0; o < kArrays; ++o) {
    int count = o == leader ? handicap : 1;
    for (const int axis : block.order[o]) {
      nearer[axis] = min(nearer[axis], inclusive ? count * sides[axis] : count);
      count *= sides[axis];
    }
  }
}

// What is left for the work-items is the corner that is nearest in all the stages, so that a
// sub-group's accesses fall in different banks. It is a quarter as long in the operand whose
// fastest side is shortest, and that side comes first: 32 lanes are then 8 by 4 in a square block.
void halve(const Pass& pass, Block& block, int most_items) {
  int left[kMaxAxes];
  std::copy_n(block.box, pass.rank, left);
  block.fragment_jumps = fragment_bits(pass.variant);
  if (pass.tile_axis > 0) {
    left[0] = left[pass.tile_axis] = 1;
    block.fragment_jumps = tile_fragment_bits(pass.variant.size);
  }
  if (pass.has_pairs) left[0] = 1;
  const auto fastest_side = [&](int o) {
    return block.order[o].count > 0 ? block.box[block.order[o].axis[0]] : 1 << 30;
  };
  int leader = kOut;
  for (const int o : {kX, kY}) leader = fastest_side(o) < fastest_side(leader) ? o : leader;

  block.items = 1;
  for (int a = 0; a < pass.rank; ++a) block.items *= left[a];
  int reach[kMaxAxes];
  while (block.items > most_items || (block.items > 1 && block.jumps < block.fragment_jumps)) {
    count_nearer(pass, block, left, true, leader, 4, reach);
    int farthest = -1;
    for (int a = 0; a < pass.rank; ++a) {
      if (left[a] > 1 && (farthest < 0 || reach[a] >= reach[farthest])) farthest = a;
    }
    const int distance = left[farthest] / 2;
    block.jump[block.jumps++] = {farthest, distance};
    block.items = block.items / left[farthest] * (left[farthest] - distance);
    left[farthest] -= distance;
  }

  AxisList order;
  for (const int axis : block.order[leader]) order.add(axis);
  for (int a = 0; a < pass.rank; ++a) {
    if (std::find(order.begin(), order.end(), a) == order.end()) order.add(a);
  }
  count_nearer(pass, block, left, false, leader, 1, reach);
  order.sort_by([&](int a) { return reach[a]; });
  for (const int axis : order) {
    if (left[axis] > 1) block.spread[block.spreads++] = {axis, left[axis]};
  }
}

// Each matrix has a team, in which each fiber has as few work-items as will keep all of them busy.
void spread_over_fibers(const Pass& pass, Block& block, int most_items) {
  const auto fitted = [](int side, int most) {
    return min(int(std::bit_ceil(unsigned(side))), most);
  };
  const int deep = pass.rank > 2 ? fitted(block.box[2], most_items) : 1;
  const int across = fitted(block.box[1], most_items / deep);
  block.spread[0] = {0, most_items / deep / across};
  block.spread[1] = {1, across};
  block.spread[2] = {2, deep};
  block.spreads = pass.rank > 2 ? 3 : 2;
  block.items = most_items;
}

}  // namespace

Block choose_block(const Pass& pass, int volume, int items) {
  Block block;
  block.spreads = block.jumps = 0;
  for (int o = 0; o < kArrays; ++o) block.order[o] = memory_order(pass, o);
  std::fill_n(block.box, pass.rank, 1);
  if (pass.variant.body == Body::norm) {
    choose_norm_sides(pass, block, volume, items);
    spread_over_fibers(pass, block, items);
  } else {
    choose_sides(pass, block, volume);
    halve(pass, block, items);
  }
  return block;
}

}  // namespace bx::gpu

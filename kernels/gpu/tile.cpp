#include "gpu/tile.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "gpu/tuning.hpp"
#include "plan/box.hpp"

namespace bx::gpu {
namespace {

// Whole sectors, where a tile cuts an operand's fastest axis.
int grain(const Task& task) { return kSectorBytes / task.narrowest; }

// The least side that needs no more tiles than `side` does.
int evened(const Task& task, int axis, int side) {
  const i64 length = task.axes[axis].extent;
  if (side >= length) return int(length);
  return int(min<i64>(side, round_up(ceil_div(length, ceil_div(length, side)), grain(task))));
}

int square_side(int volume) { return 1 << (std::bit_width(unsigned(volume)) - 1) / 2; }

// A long side that follows short ones is cut at a sector's end too.
int trimmed(const Axis& axis, int side) {
  const int grain = kSectorBytes >> std::countr_zero(u64(kSectorBytes | axis.stride[kOut] |
                                                         axis.stride[kX] | axis.stride[kY]));
  return side < axis.extent && side >= 2 * grain ? side & -grain : side;
}

// Gives the tile long lines in every operand, along the axes where its side is still 1.
void grow(const Task& task, Tile& tile, int volume) {
  AxisList open;
  Axis axes[kMaxAxes];
  for (int a = 0; a < task.rank; ++a) {
    volume /= tile.box[a];
    if (tile.box[a] > 1) continue;
    const i64 last = i64(1) << 62;  // a stride beyond any other
    axes[open.count] =
        a == task.member_axis ? Axis{task.axes[a].extent, {last, last, last}} : task.axes[a];
    open.add(a);
  }
  const auto share = [&](int o) {
    return task.arrays[o].size > 0 ? kPackBytes / task.arrays[o].size : 0;
  };
  const int unit = task.block_axis > 0 ? kSectorBytes / 4 : grain(task);
  int sides[kMaxAxes];
  choose_box(axes, open.count, {{share(kOut), share(kX), share(kY)}, max(volume, 1), unit}, sides);
  for (int i = 0; i < open.count; ++i) tile.box[open.axis[i]] = trimmed(axes[i], sides[i]);
}

// Mirror images must have one shape, so a square is either cut in squares or held whole.
void choose_sides(const Task& task, Tile& tile, int volume) {
  const bool holds_matrix = task.axes[0].extent * task.axes[1].extent <= volume;
  if (task.block_axis > 0) {
    tile.box[0] = tile.box[task.block_axis] = int(task.axes[0].extent);
  } else if (task.mirrors && !holds_matrix) {
    tile.box[0] = tile.box[1] = evened(task, 0, square_side(volume));
    return;
  } else if (task.mirrors) {
    for (const int axis : {0, 1}) tile.box[axis] = int(task.axes[axis].extent);
  }
  for (int axis = 0; axis < task.rank; ++axis) {
    if (task.is_in_scale_group(axis)) tile.box[axis] = int(task.axes[axis].extent);
  }
  grow(task, tile, volume);
}

// A norm's tile is near square, so that there are many strips, unless a side is short. It has at
// most a line for each work-item unless it holds them whole, and at most a matrix for each.
void choose_norm_sides(const Task& task, Tile& tile, int volume, int items) {
  const int few_lines = evened(task, 1, min(square_side(volume), items));
  tile.box[0] = evened(task, 0, volume / few_lines);
  const bool lines_are_whole = tile.box[0] == task.axes[0].extent;
  tile.box[1] = lines_are_whole ? evened(task, 1, volume / tile.box[0]) : few_lines;
  if (task.rank > 2 && lines_are_whole && tile.box[1] == task.axes[1].extent) {
    const int room = min(volume / (tile.box[0] * tile.box[1]), items);
    tile.box[2] = int(min<i64>(task.axes[2].extent, std::bit_floor(unsigned(room))));
  }
}

// For each axis, the fewest elements that any operand has before it (or up to its end, if
// `inclusive`), in a box with these sides. The leading operand's count `handicap` times.
void count_nearer(const Task& task, const Tile& tile, const int* sides, bool inclusive, int leader,
                  int handicap, int* nearer) {
  std::fill_n(nearer, task.rank, std::numeric_limits<int>::max());
  for (int o = 0; o < kArrays; ++o) {
    int count = o == leader ? handicap : 1;
    for (const int axis : tile.order[o]) {
      nearer[axis] = min(nearer[axis], inclusive ? count * sides[axis] : count);
      count *= sides[axis];
    }
  }
}

// What is left for the work-items is the corner that is nearest in all the stages, so that a
// sub-group's accesses fall in different banks. It is a quarter as long in the operand whose
// fastest side is shortest, and that side comes first: 32 lanes are then 8 by 4 in a square tile.
void halve(const Task& task, Tile& tile, int most_items) {
  int left[kMaxAxes];
  std::copy_n(tile.box, task.rank, left);
  tile.fragment_jumps = fragment_bits(task.variant);
  if (task.block_axis > 0) {
    left[0] = left[task.block_axis] = 1;
    tile.fragment_jumps = block_fragment_bits(task.variant.size);
  }
  const auto fastest_side = [&](int o) {
    return tile.order[o].count > 0 ? tile.box[tile.order[o].axis[0]] : 1 << 30;
  };
  int leader = kOut;
  for (const int o : {kX, kY}) leader = fastest_side(o) < fastest_side(leader) ? o : leader;

  tile.items = 1;
  for (int a = 0; a < task.rank; ++a) tile.items *= left[a];
  int reach[kMaxAxes];
  while (tile.items > most_items || (tile.items > 1 && tile.jumps < tile.fragment_jumps)) {
    count_nearer(task, tile, left, true, leader, 4, reach);
    int farthest = -1;
    for (int a = 0; a < task.rank; ++a) {
      if (left[a] > 1 && (farthest < 0 || reach[a] >= reach[farthest])) farthest = a;
    }
    const int distance = left[farthest] / 2;
    tile.jump[tile.jumps++] = {farthest, distance};
    tile.items = tile.items / left[farthest] * (left[farthest] - distance);
    left[farthest] -= distance;
  }

  AxisList order;
  for (const int axis : tile.order[leader]) order.add(axis);
  for (int a = 0; a < task.rank; ++a) {
    if (std::find(order.begin(), order.end(), a) == order.end()) order.add(a);
  }
  count_nearer(task, tile, left, false, leader, 1, reach);
  order.sort_by([&](int a) { return reach[a]; });
  for (const int axis : order) {
    if (left[axis] > 1) tile.spread[tile.spreads++] = {axis, left[axis]};
  }
}

// Each matrix has a team, in which each line has as few work-items as will keep all of them busy.
void spread_over_lines(const Task& task, Tile& tile, int most_items) {
  const auto fitted = [](int side, int most) {
    return min(int(std::bit_ceil(unsigned(side))), most);
  };
  const int deep = task.rank > 2 ? fitted(tile.box[2], most_items) : 1;
  const int across = fitted(tile.box[1], most_items / deep);
  tile.spread[0] = {0, most_items / deep / across};
  tile.spread[1] = {1, across};
  tile.spread[2] = {2, deep};
  tile.spreads = task.rank > 2 ? 3 : 2;
  tile.items = most_items;
}

}  // namespace

Tile choose_tile(const Task& task, int volume, int items) {
  Tile tile;
  tile.spreads = tile.jumps = 0;
  for (int o = 0; o < kArrays; ++o) tile.order[o] = memory_order(task, o);
  std::fill_n(tile.box, task.rank, 1);
  if (task.variant.body == Body::norm) {
    choose_norm_sides(task, tile, volume, items);
    spread_over_lines(task, tile, items);
  } else {
    choose_sides(task, tile, volume);
    halve(task, tile, items);
  }
  return tile;
}

}  // namespace bx::gpu

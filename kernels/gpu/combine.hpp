// The bodies that write alpha * x + beta * y. A job is a tile, or a pair of tiles, and the groups
// of a capped one-dimensional grid take jobs in turn, so no launch limit bounds the problem.
#pragma once

#include "gpu/arithmetic.hpp"
#include "gpu/tiles.hpp"

namespace bx::gpu {

// Stands in for Arithmetic where data is only moved, or zeros are written.
struct Move {
  BX_INLINE explicit Move(const KernelArgs& args) : terms(args.terms) {}
  BX_INLINE bool reads_x() const { return terms > 0; }
  BX_INLINE static bool reads_y() { return false; }
  int terms;
};

template <class Item, Variant V>
BX_INLINE auto make_formula(const KernelArgs& args) {
  if constexpr (V.type == Type::bits) {
    return Move(args);
  } else {
    return Arithmetic<Item, V.type, V.size>(args);
  }
}

// This work-item's share of one tile of the result.
template <class Item, Variant V, class Formula>
BX_INLINE auto evaluate(const Tiles<Item, V>& tiles, const Formula& formula, const Place& at) {
  auto terms = tiles.load(at, formula.reads_x(), formula.reads_y());
  if constexpr (V.type != Type::bits) {
    constexpr int kSlots = Tiles<Item, V>::kSlots;
    if (formula.only_moves()) {
#pragma unroll
      for (int s = 0; s < kSlots; ++s) terms.x.slot[s].put(0, terms.y.slot[s]);
    } else {
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
        terms.x.slot[s] = formula.rounded_sum(terms.x.slot[s], terms.y.slot[s]);
      }
    }
  }
  return terms.x;
}

// The matrices that share a tile: a run along the first batch axis.
struct Stack {
  BX_INLINE Stack(const Params& p, i64 index) {
    const i64 first = take_digit(index, p.tiles_deep) * p.tile.matrix;
    origins = locate(p.args, index * p.depth + first);
    matrices = int(min<i64>(p.tile.matrix, p.depth - first));
  }

  Origins origins;
  int matrices;
};

// Serves the linear, tile, narrow and strided plans, which differ only in the shape of the tile
// (see shape.hpp). A term that is the output itself is safe: an element is read and then written
// by one work-item.
template <Variant V, class Item>
BX_INLINE void combine(const Item& item, const Params& p) {
  const Tiles<Item, V> tiles(item, p);
  const auto formula = make_formula<Item, V>(p.args);
  for (i64 job = item.group(); job < p.jobs; job += item.groups()) {
    i64 index = job;
    const i64 col = take_digit(index, p.tiles_across);
    const i64 row = take_digit(index, p.tiles_down);
    const Stack stack(p, index);
    const Place at = tiles.place(stack.origins, stack.matrices, row, col);
    tiles.store(at, evaluate(tiles, formula, at));
  }
}

// For a square output whose own transpose is a term. A tile and its mirror image depend only on
// each other, so one group evaluates both, and then stores both. Pairs are numbered along wrapped
// diagonals, which needs no square root:
//
//     0 4 8 7
//     4 1 5 9      job j is tile (j % n, (j % n + j / n) % n) and its mirror image,
//     8 5 2 6      for j < n (n + 1) / 2
//     7 9 6 3
template <Variant V, class Item>
BX_INLINE void swap(const Item& item, const Params& p) {
  using Loader = Tiles<Item, V>;
  const Loader tiles(item, p);
  const auto formula = make_formula<Item, V>(p.args);
  const i64 n = p.tiles_down;
  for (i64 job = item.group(); job < p.jobs; job += item.groups()) {
    i64 index = job;
    i64 diagonal = take_digit(index, n * (n + 1) / 2);
    const i64 row = take_digit(diagonal, n);
    const i64 col = row + diagonal - (row + diagonal < n ? 0 : n);
    const Stack stack(p, index);
    const int count = row == col ? 1 : 2;
    const auto place = [&](bool mirrored) {
      return tiles.place(stack.origins, stack.matrices, mirrored ? col : row, mirrored ? row : col);
    };

    // A stack of two fragments lets these loops stay rolled, which halves the code.
    typename Loader::Fragment top{};
    typename Loader::Fragment below{};
#pragma unroll 1
    for (int side = 0; side < count; ++side) {
      below = top;
      top = evaluate(tiles, formula, place(side == 1));
    }
    item.barrier();
#pragma unroll 1
    for (int side = count - 1; side >= 0; --side) {
      tiles.store(place(side == 1), top);
      top = below;
    }
  }
}

}  // namespace bx::gpu

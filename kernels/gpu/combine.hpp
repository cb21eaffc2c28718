// The body that writes alpha * x + beta * y, for every plan but a norm. A job is a tile, or a pair
// of tiles, and the groups of a capped one-dimensional grid take jobs in turn, so no launch limit
// bounds the problem.
//
// To cover a tile, the host halves it until what is left has an element for each work-item. Each
// halving is a jump, and an item's elements are its own plus every sum of jumps. The first few
// jumps make a strand, which is unrolled, and the others number the rounds. For 4 items:
//
//     item     0 1 0 1 . . . .        jump[0] = 2 columns     a strand of 4
//              2 3 2 3 . . . .        jump[1] = 2 rows
//              0 1 0 1 . . . .        round 1 = 4 columns
//              2 3 2 3 . . . .
//
// The halves of an odd extent overlap, so two items may write one cell, with the same bits. A tile
// that overhangs the array is computed whole, and only drained in part. So no element is tested.
#pragma once

#include "gpu/arithmetic.hpp"
#include "gpu/stage.hpp"
#include "gpu/tiles.hpp"

namespace bx::gpu {

template <Variant V>
constexpr int kStrand = 1 << strand_bits(V);

// Element `index` of the strand that starts at `first`.
BX_INLINE Cells strand_cells(const Cover& cover, Cells first, int index) {
  Cells offset{};
#pragma unroll
  for (int b = 0; b < kMaxStrandBits; ++b) offset = offset + cover.jump[b] * (index >> b & 1);
  return first + offset;
}

template <class Item, class Step>
BX_INLINE void for_rounds(const Item& item, const Cover& cover, Cells mine, Step step) {
#pragma unroll 1
  for (int round = 0; round < cover.rounds; ++round) {
    step(mine + read_entry<Cells>(item, cover.table, round));
  }
}

// A term's elements of one strand, or zeros if it is not read.
template <Variant V>
struct Strand {
  Strand() = default;

  template <class Item>
  BX_INLINE Strand(const Item& item, const Params& p, const Stage& stage, int Cells::* term,
                   Cells first, bool is_read) {
    if (!is_read) return;
#pragma unroll
    for (int i = 0; i < kStrand<V>; ++i) {
      at[i] = read_element<V>(item, stage, strand_cells(p.cover, first, i).*term);
    }
  }

  template <class Item>
  BX_INLINE void write(const Item& item, const Params& p, Cells first) const {
#pragma unroll
    for (int i = 0; i < kStrand<V>; ++i)
      item.store_local(strand_cells(p.cover, first, i).out, at[i]);
  }

  Pack<V.size> at[kStrand<V>] = {};
};

// Transposes a block of 4 x 4 bytes, or of 2 x 2 half-words, by exchanging halves and then
// quarters.
template <int Size>
BX_INLINE void turn_block(u32 (&row)[4 / Size]) {
  const auto exchange = [&](int a, int b, int shift, u32 low) {
    const u32 first = (row[a] & low) | (row[b] << shift & ~low);
    row[b] = (row[a] >> shift & low) | (row[b] & ~low);
    row[a] = first;
  };
  exchange(0, 2 / Size, 16, 0x0000ffffU);
  if constexpr (Size == 1) {
    exchange(1, 3, 16, 0x0000ffffU);
    exchange(0, 1, 8, 0x00ff00ffU);
    exchange(2, 3, 8, 0x00ff00ffU);
  }
}

// Moves data, or writes zeros.
template <class Item, Variant V>
class Move {
 public:
  BX_INLINE explicit Move(const Params& p) : terms_(p.terms) {}
  BX_INLINE bool reads_x() const { return terms_ > 0; }
  BX_INLINE static bool reads_y() { return false; }

  BX_INLINE void evaluate(const Item& item, const Params& p, Cells mine) const {
    const auto each_round = [&](auto step) { for_rounds(item, p.cover, mine, step); };
    if (!reads_x()) {
      each_round([&](Cells first) { Strand<V>().write(item, p, first); });
    } else if (V.size < 4 && p.cover.block.x != 0) {
      each_round([&](Cells first) { turn_blocks(item, p.cover, first); });
    } else {
      each_round([&](Cells first) {
        Strand<V>(item, p, p.x, &Cells::x, first, true).write(item, p, first);
      });
    }
  }

 private:
  // Local memory serves a word as fast as a byte, so small elements cross it packed if they can.
  BX_INLINE static void turn_blocks(const Item& item, const Cover& cover, Cells first) {
    if constexpr (V.size < 4) {
      constexpr int kSide = 4 / V.size;
      constexpr int kBlocks = 1 << block_strand_bits(V.size);
      u32 rows[kBlocks][kSide];
#pragma unroll
      for (int i = 0; i < kBlocks * kSide; ++i) {
        const int cell = strand_cells(cover, first, i / kSide).x + i % kSide * cover.block.x;
        rows[i / kSide][i % kSide] = item.template load_local<4>(cell).word[0];
      }
#pragma unroll
      for (auto& block : rows) turn_block<V.size>(block);
#pragma unroll
      for (int i = 0; i < kBlocks * kSide; ++i) {
        const int cell = strand_cells(cover, first, i / kSide).out + i % kSide * cover.block.out;
        item.store_local(cell, Pack<4>{rows[i / kSide][i % kSide]});
      }
    }
  }

  int terms_;
};

template <class Item, Variant V>
class Sum : public Arithmetic<Item, V.type, V.size> {
 public:
  BX_INLINE explicit Sum(const Params& p) : Arithmetic<Item, V.type, V.size>(p) {}

  BX_INLINE void evaluate(const Item& item, const Params& p, Cells mine) const {
    for_rounds(item, p.cover, mine, [&](Cells first) { evaluate_strand(item, p, first); });
  }

 private:
  BX_INLINE void evaluate_strand(const Item& item, const Params& p, Cells first) const {
    Strand<V> x(item, p, p.x, &Cells::x, first, this->reads_x());
    const Strand<V> y(item, p, p.y, &Cells::y, first, this->reads_y());
    if (!this->only_moves()) {
#pragma unroll
      for (int i = 0; i < kStrand<V>; ++i) x.at[i] = this->round(this->sum(x.at[i], y.at[i]));
    } else if (this->reads_y()) {
      x = y;
    }
    x.write(item, p, first);
  }
};

template <class Item, Variant V>
BX_INLINE auto make_formula(const Params& p) {
  if constexpr (V.type == Type::bits) {
    return Move<Item, V>(p);
  } else {
    return Sum<Item, V>(p);
  }
}

// A tile and its mirror image depend only on each other. Pairs are numbered along wrapped
// diagonals, which needs no square root:
//
//     0 4 8 7
//     4 1 5 9      job j is tile (j % n, (j % n + j / n) % n) and its mirror image,
//     8 5 2 6      for j < n (n + 1) / 2
//     7 9 6 3
BX_INLINE u64 tile_of_pair(u64 job, u64 n, bool is_mirrored) {
  u64 diagonal = take_digit(job, n * (n + 1) / 2);
  const u64 row = take_digit(diagonal, n);
  const u64 col = row + diagonal - (row + diagonal < n ? 0 : n);
  return (job * n + (is_mirrored ? col : row)) * n + (is_mirrored ? row : col);
}

template <class Item>
BX_INLINE Cells cover_cells(const Item& item, const Cover& cover, int number) {
  const Weighted at = weigh(item, cover.radix, u32(number));
  return {int(at.sum[kOut]), int(at.sum[kX]), int(at.sum[kY])};
}

// A tile is drained after the next one is filled. That is all that a pair of mirror images needs,
// and a term that is the output itself is safe in any order.
template <Variant V, class Item>
BX_INLINE void combine(const Item& item, const Params& p) {
  using Transfer = Mover<Item, V.size, V.size>;
  const auto formula = make_formula<Item, V>(p);
  const u32 turns = p.turns + (u32(item.group() < p.busier) << p.mirrors);

  set_up(item, p);
  const Cells mine = cover_cells(item, p.cover, item.id());
#pragma unroll 1
  for (int round = item.id(); round < p.cover.rounds; round += item.group_size()) {
    write_entry(item, p.cover.table, round, cover_cells(item, p.cover, round * p.cover.items));
  }

  for (u32 turn = 0;; ++turn) {
    const int slot = int(turn % kSlots);
    const int previous = int((turn - min(turn, 1U)) % kSlots);
    const bool has_tile = turn < turns;
    if (turn % kPlaces == 0 && has_tile) {
      if (item.id() < kPlaces) {
        u64 tile = item.group() + u64((turn + item.id()) >> p.mirrors) * item.groups();
        if (p.mirrors != 0) tile = tile_of_pair(tile, p.side_tiles, item.id() % 2 == 1);
        locate_tile(item, p, tile, slot + item.id());
      }
      item.barrier();
    }
    if (turn == 0 || p.members != 0) {
      list_lines(item, p, p.out, kOut, previous);
      list_lines(item, p, p.x, kX, slot);
      list_lines(item, p, p.y, kY, slot);
      item.barrier();
    }
    if (has_tile) Transfer(item, p, slot).fill(formula.reads_x(), formula.reads_y());
    if (p.mirrors != 0) item.barrier();
    if (turn > 0) Transfer(item, p, previous).drain();
    if (!has_tile) return;

    item.barrier();
    if (item.id() < p.cover.items) {
      formula.evaluate(item, p, first_cells(p, place_at(item, p, slot)) + mine);
    }
    item.barrier();
  }
}

}  // namespace bx::gpu

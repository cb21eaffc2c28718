// The body that writes alpha * x + beta * y, for every plan but a norm. A job is a block, or a pair
// of blocks, and the groups of a capped one-dimensional grid take jobs in turn, so no launch limit
// bounds the problem.
#pragma once

#include "gpu/arithmetic.hpp"
#include "gpu/convert.hpp"
#include "gpu/fragments.hpp"
#include "gpu/quantize.hpp"
#include "gpu/stage.hpp"

namespace bx::gpu {

// Transposes a tile of 4 x 4 bytes, or of 2 x 2 half-words, by exchanging halves and then
// quarters.
template <int Size>
BX_INLINE void turn_tile(u32 (&row)[4 / Size]) {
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

// Moves data, perhaps to the other byte order, or writes zeros.
template <class Item, Variant V>
class Move {
 public:
  BX_INLINE explicit Move(const Params& p) : terms_(p.terms) {}
  BX_INLINE bool reads_x() const { return terms_ > 0; }
  BX_INLINE static bool reads_y() { return false; }

  BX_INLINE void evaluate(const Item& item, const Params& p, Offsets mine) const {
    const auto each_round = [&](auto step) { for_rounds(item, p.threads, mine, step); };
    if (!reads_x()) {
      each_round([&](Offsets first) { Bits().write(item, p.threads, first); });
    } else if (V.size < 4 && p.threads.tile.x != 0) {
      each_round([&](Offsets first) { turn_tiles(item, p.threads, first); });
    } else {
      each_round([&](Offsets first) {
        Bits bits(item, p.threads, &Offsets::x, first);
        if (V.size > 1 && p.x.swapped != 0) bits.reverse(parts_of(p.x.type) == 2);
        bits.conjugate(p.x);
        if (V.size > 1 && p.out.swapped != 0) bits.reverse(parts_of(p.out.type) == 2);
        bits.write(item, p.threads, first);
      });
    }
  }

 private:
  using Bits = Fragment<V.size, kFragment<V>>;

  // Local memory serves a word as fast as a byte, so small elements cross it packed if they can.
  BX_INLINE static void turn_tiles(const Item& item, const ThreadLayout& threads, Offsets first) {
    if constexpr (V.size < 4) {
      constexpr int kSide = 4 / V.size;
      constexpr int kTiles = 1 << tile_fragment_bits(V.size);
      u32 rows[kTiles][kSide];
#pragma unroll
      for (int i = 0; i < kTiles * kSide; ++i) {
        const int offset =
            fragment_offsets(threads, first, i / kSide).x + i % kSide * threads.tile.x;
        rows[i / kSide][i % kSide] = item.template load_local<4>(offset).word[0];
      }
#pragma unroll
      for (auto& tile : rows) turn_tile<V.size>(tile);
#pragma unroll
      for (int i = 0; i < kTiles * kSide; ++i) {
        const int offset =
            fragment_offsets(threads, first, i / kSide).out + i % kSide * threads.tile.out;
        item.store_local(offset, Pack<4>{rows[i / kSide][i % kSide]});
      }
    }
  }

  int terms_;
};

template <class Item, Variant V>
class Sum : public Arithmetic<Item, V.type> {
 public:
  BX_INLINE explicit Sum(const Params& p) : Arithmetic<Item, V.type>(p) {}

  BX_INLINE void evaluate(const Item& item, const Params& p, Offsets mine) const {
    for_rounds(item, p.threads, mine, [&](Offsets first) { evaluate_fragment(item, p, first); });
  }

 private:
  using Bits = Fragment<V.size, kFragment<V>>;

  BX_INLINE void evaluate_fragment(const Item& item, const Params& p, Offsets first) const {
    Bits x = this->reads_x() ? Bits(item, p.threads, &Offsets::x, first) : Bits();
    Bits y = this->reads_y() ? Bits(item, p.threads, &Offsets::y, first) : Bits();
    if constexpr (parts_of(V.type) == 2) {
      if (this->reads_x()) x.conjugate(p.x);
      if (this->reads_y()) y.conjugate(p.y);
    }
    if (!this->only_moves()) {
#pragma unroll
      for (int i = 0; i < kFragment<V>; ++i)
        x.at[i] = narrow<V.type, Item>(this->sum(x.at[i], y.at[i]));
    } else if (this->reads_y()) {
      x = y;
    }
    x.write(item, p.threads, first);
  }
};

template <class Item, Variant V>
BX_INLINE auto make_formula(const Params& p) {
  if constexpr (V.body == Body::convert) {
    return Conversion<Item, V>(p);
  } else if constexpr (V.body == Body::quantize) {
    return Quantization<Item, V>(p);
  } else if constexpr (V.body == Body::dequantize) {
    return Dequantization<Item, V>(p);
  } else if constexpr (V.type == Type::bits) {
    return Move<Item, V>(p);
  } else {
    return Sum<Item, V>(p);
  }
}

// A block and its mirror image depend only on each other.
BX_INLINE u64 block_of_pair(u64 job, u64 n, bool is_mirrored) {
  const Pair pair = take_pair(job, n);
  return (job * n + (is_mirrored ? pair.col : pair.row)) * n + (is_mirrored ? pair.row : pair.col);
}

// A block is drained after the next one is filled. That is all that a pair of mirror images needs,
// and a term that is the output itself is safe in any order.
template <Variant V, class Item>
BX_INLINE void combine(const Item& item, const Params& p) {
  using Transfer = Mover<Item, V>;
  const u32 turns = p.turns + (u32(item.group() < p.busier) << p.mirrors);
  const auto block_at = [&](u32 turn) {
    const u64 job = item.group() + u64(turn >> p.mirrors) * item.groups();
    return p.mirrors != 0 ? block_of_pair(job, p.side_blocks, turn % 2 == 1) : job;
  };

  set_up(item, p);
  const auto formula = make_formula<Item, V>(p);
  const Offsets mine = starting_offsets(item, p.threads, item.id());
  list_rounds(item, p.threads);

  int slot = 0;
  int previous = 0;
  for (u32 turn = 0;; ++turn) {
    const bool has_block = turn < turns;
    if (turn % kPlaces == 0 && has_block) {
      if (item.id() < kPlaces)
        locate_block(item, p, block_at(turn + item.id()), (slot + item.id()) % kSlots);
      item.barrier();
    }
    if (turn == 0 || p.members != 0) {
      list_runs(item, p, p.out, kOut, previous);
      list_runs(item, p, p.x, kX, slot);
      list_runs(item, p, p.y, kY, slot);
      item.barrier();
    }
    if (has_block) Transfer(item, p, slot).fill(formula.reads_x(), formula.reads_y());
    if constexpr (V.body != Body::combine) {
      if (has_block) formula.stage_scales(item, p, slot, [&] { return block_at(turn); });
    }
    if (p.mirrors != 0) item.barrier();
    if (turn > 0) Transfer(item, p, previous).drain();
    if (!has_block) return;

    item.barrier();
    if (item.id() < p.threads.items) {
      formula.evaluate(item, p, first_offsets(p, place_at(item, p, slot)) + mine);
    }
    previous = slot;
    slot = slot == kSlots - 1 ? 0 : slot + 1;
    item.barrier();
  }
}

}  // namespace bx::gpu

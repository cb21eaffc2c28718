// How work-items cover a block that they write, from stage to stage.
//
// The host halves the block until what is left has an element for each work-item. Each halving is a
// jump, and an item's elements are its own plus every sum of jumps. The first few jumps make a
// fragment, which is unrolled, and the others number the rounds. For 4 items:
//
//     item     0 1 0 1 . . . .        jump[0] = 2 columns     a fragment of 4
//              2 3 2 3 . . . .        jump[1] = 2 rows
//              0 1 0 1 . . . .        round 1 = 4 columns
//              2 3 2 3 . . . .
//
// The halves of an odd extent overlap, so two items may write one offset, with the same bits. A
// block that overhangs the array is computed whole, and only drained in part. So no element is
// tested.
#pragma once

#include "gpu/blocks.hpp"
#include "gpu/elements.hpp"

namespace bx::gpu {

template <Variant V>
constexpr int kFragment = 1 << fragment_bits(V);

// Where item or round `number` starts.
template <class Item>
BX_INLINE Offsets starting_offsets(const Item& item, const ThreadLayout& threads, int number) {
  const Weighted at = weigh(item, threads.radix, u32(number));
  const auto upper = [](i64 pair) { return int((pair - int(pair)) >> 32); };
  return {int(at.sum[kOut]), int(at.sum[kX]), int(at.sum[kY]), upper(at.sum[kX]),
          upper(at.sum[kY])};
}

template <class Item>
BX_INLINE void list_rounds(const Item& item, const ThreadLayout& threads) {
#pragma unroll 1
  for (int round = item.id(); round < threads.rounds; round += item.group_size()) {
    write_entry(item, threads.table, round, starting_offsets(item, threads, round * threads.items));
  }
}

template <class Item, class Step>
BX_INLINE void for_rounds(const Item& item, const ThreadLayout& threads, Offsets mine, Step step) {
#pragma unroll 1
  for (int round = 0; round < threads.rounds; ++round) {
    step(mine + read_entry<Offsets>(item, threads.table, round));
  }
}

// Element `index` of the fragment that starts at `first`.
BX_INLINE Offsets fragment_offsets(const ThreadLayout& threads, Offsets first, int index) {
  Offsets moved{};
#pragma unroll
  for (int b = 0; b < kMaxFragmentBits; ++b) moved = moved + threads.jump[b] * (index >> b & 1);
  return first + moved;
}

// One operand's elements of a fragment, as bits.
template <int Size, int Count>
struct Fragment {
  Fragment() = default;

  template <class Item>
  BX_INLINE Fragment(const Item& item, const ThreadLayout& threads, int Offsets::* term,
                     Offsets first) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      at[i] = item.template load_local<Size>(fragment_offsets(threads, first, i).*term);
    }
  }

  BX_INLINE void conjugate(const Stage& term) {
#pragma unroll
    for (auto& bits : at) bits = conjugated(bits, term);
  }

  BX_INLINE void reverse(bool in_halves) {
#pragma unroll
    for (auto& bits : at) bits = reversed(bits, in_halves);
  }

  template <class Item>
  BX_INLINE void write(const Item& item, const ThreadLayout& threads, Offsets first) const {
#pragma unroll
    for (int i = 0; i < Count; ++i)
      item.store_local(fragment_offsets(threads, first, i).out, at[i]);
  }

  Pack<Size> at[Count] = {};
};

}  // namespace bx::gpu

// From numbers to positions: of a block in the operands, and of a run or a work-item in a block.
//
// All of it divides, so none of it is done for each access. A group lists a block's runs once, and
// a few of its items locate its next blocks.
#pragma once

#include "gpu/pack.hpp"
#include "gpu/tuning.hpp"

namespace bx::gpu {

// Takes the fastest digit off a mixed-radix number. Most digits are last, and need no division.
template <class Number>
BX_INLINE Number take_digit(Number& number, Number count) {
  Number rest = 0;
  if (number >= count)
    rest = u64(number | count) >> 32 == 0 ? u32(number) / u32(count) : number / count;
  const Number digit = number - rest * count;
  number = rest;
  return digit;
}

struct Pair {
  u64 row;
  u64 col;
};

// Takes a block of an n x n grid off a number, which stands for its mirror image too. Pairs are
// numbered along wrapped diagonals, which needs no square root:
//
//     0 4 8 7
//     4 1 5 9      pair j is block (j % n, (j % n + j / n) % n) and its mirror image,
//     8 5 2 6      for j < n (n + 1) / 2
//     7 9 6 3
BX_INLINE Pair take_pair(u64& number, u64 n) {
  u64 diagonal = take_digit(number, n * (n + 1) / 2);
  const u64 row = take_digit(diagonal, n);
  return {row, row + diagonal - (row + diagonal < n ? 0 : n)};
}

// Copies the digits to the start of local memory, where a loop can index them. Indexing a kernel's
// arguments would make a private copy of them for each work-item.
template <int D = 0, class Item>
BX_INLINE void share_digits(const Item& item, const Params& p) {
  if constexpr (D < kMaxDigits) {
    if (D >= p.digit_count) return;
    write_entry(item, 0, D, p.digits[D]);
    share_digits<D + 1>(item, p);
  }
}

struct Weighted {
  i64 sum[kArrays];
  Coordinates overhang;
  u32 last_digit;
};

template <class Item, class Number>
BX_INLINE Weighted weigh(const Item& item, Radix radix, Number number) {
  Weighted total{};
#pragma unroll 1
  for (int d = radix.first; d < radix.end && number != 0; ++d) {
    const Digit digit = read_entry<Digit>(item, 0, d);
    const u32 value = u32(take_digit<Number>(number, digit.count));
#pragma unroll
    for (int o = 0; o < kArrays; ++o) total.sum[o] += value * digit.weight[o];
    if (value == digit.count - 1) total.overhang += digit.overhang;
    if (d == radix.end - 1) total.last_digit = value;
  }
  return total;
}

// Whether a position in a block is inside the array.
BX_INLINE bool is_inside(const Params& p, Coordinates position, Coordinates overhang) {
  return ((position + (overhang + p.bias)) & p.spare_bits) == 0;
}

// Every body starts with this. On Intel's GPUs it frees the registers that the digits came in.
template <class Item>
BX_INLINE void set_up(const Item& item, const Params& p) {
  if (item.id() == 0) share_digits(item, p);
  item.barrier();
}

// Blocks are listed in local memory, and not kept in registers.
template <class Item>
BX_INLINE Window window_at(const Item& item, const Params& p, int slot, int operand) {
  return read_entry<Window>(item, p.places, slot * kPlaceEntries + operand);
}

template <class Item>
BX_INLINE Place place_at(const Item& item, const Params& p, int slot) {
  return read_entry<Place>(item, p.places, slot * kPlaceEntries + kArrays);
}

template <class Item>
BX_INLINE void locate_block(const Item& item, const Params& p, u64 block, int slot) {
  const Weighted at = weigh(item, p.grid, block);
  Place place{at.overhang, at.last_digit * p.members_a_block, 0};
  const auto list = [&](const Stage& stage, int operand) {
    const u64 origin = stage.address + at.sum[operand];
    const int shift = int(origin) & (stage.unit - 1);
    const int missing = stage.cut.of(at.overhang);
    const int skipped = stage.skip_bytes != 0 ? missing * stage.cut_local_bytes : 0;
    place.shifts |= shift << 8 * operand;
    write_entry(item, p.places, slot * kPlaceEntries + operand,
                Window{origin - stage.lead_bytes + missing * stage.skip_bytes,
                       stage.offset + shift - stage.lead_local_bytes + skipped,
                       stage.length - missing * stage.cut_local_bytes});
  };
  list(p.out, kOut);
  list(p.x, kX);
  list(p.y, kY);
  write_entry(item, p.places, slot * kPlaceEntries + kArrays, place);
}

// The list serves every block, unless its matrices are members of a group.
template <class Item>
BX_INLINE void list_runs(const Item& item, const Params& p, const Stage& stage, int operand,
                         int slot) {
#pragma unroll 1
  for (int index = item.id(); index < stage.runs; index += item.group_size()) {
    const Weighted at = weigh(item, stage.radix, u32(index));
    Run run{at.sum[0], int(at.sum[1]), Coordinates(at.sum[2])};
    if (p.members != 0) {
      const u32 first = place_at(item, p, slot).first_member;
      const u64 member = min(first + (run.coordinates >> p.member_shift), p.last_member);
      const u64 entry = p.members + (member * kArrays + operand) * sizeof(i64);
      run.bytes += bit_cast<i64>(item.template load<sizeof(i64)>(entry));
    }
    write_entry(item, stage.table, index, run);
  }
}

// Where the block's first element is, in each stage.
BX_INLINE Offsets first_offsets(const Params& p, const Place& place) {
  const auto shift = [&](int operand) { return int(place.shifts >> 8 * operand & 0xff); };
  return {p.out.offset + shift(kOut), p.x.offset + shift(kX), p.y.offset + shift(kY), 0, 0};
}

}  // namespace bx::gpu

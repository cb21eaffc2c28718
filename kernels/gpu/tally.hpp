// A norm's partial result, and how it is gathered from work-items and work-groups.
#pragma once

#include "gpu/pack.hpp"
#include "plan/sum.hpp"

namespace bx::gpu {

// Magnitudes are compared as integers. That puts NaN above infinity, so a maximum propagates it.
template <class Real>
struct Magnitudes {
  static constexpr auto zero_bits() {
    if constexpr (sizeof(Real) == 8) {
      return u64(0);
    } else {
      return u32(0);
    }
  }
  using Bits = decltype(zero_bits());
  static constexpr Bits kLeastNormal = Bits(1) << (sizeof(Real) == 8 ? 52 : 23);
  static constexpr Bits kInfinity = (~Bits(0) >> 1) & ~(kLeastNormal - 1);

  BX_INLINE static Bits of(Real value) { return bit_cast<Bits>(value) & (~Bits(0) >> 1); }

  // A power of two near a magnitude, such that it and its reciprocal are normal numbers.
  BX_INLINE static Real unit(Bits magnitude) { return bit_cast<Real>(unit_bits(magnitude)); }
  BX_INLINE static Real per_unit(Bits magnitude) {
    return bit_cast<Real>(kInfinity - kLeastNormal - unit_bits(magnitude));
  }
  BX_INLINE static Bits unit_bits(Bits magnitude) {
    return min(max(magnitude & kInfinity, kLeastNormal), kInfinity - 2 * kLeastNormal);
  }
};

// Gives each work-item the fold of the values of its team: `width` neighbours, a power of two. The
// identity of `op` is zero. A butterfly of shuffles folds each sub-group, and a second one the
// sub-groups' results, so the order is fixed by the width and the sub-group's size alone.
template <class Item, class Value, class Op>
BX_INLINE Value fold_team(const Item& item, int scratch, int width, Value value, Op op) {
  constexpr int kBytes = sizeof(Value);
  const auto butterfly = [&](Value mine) {
    for (int distance = min(width, item.lanes()) / 2; distance > 0; distance /= 2) {
      mine = op(mine, item.shuffle_xor(mine, distance));
    }
    return mine;
  };
  value = butterfly(value);
  if (width <= item.lanes()) return value;

  item.barrier();
  if (item.lane() == 0) {
    item.store_local(scratch + item.sub_group() * kBytes, bit_cast<Pack<kBytes>>(value));
  }
  item.barrier();
  const int count = width / item.lanes();
  const int first = scratch + (item.sub_group() & -count) * kBytes;
  value = 0;
#pragma unroll 1
  for (int i = item.lane(); i < count; i += item.lanes()) {
    value = op(value, bit_cast<Value>(item.template load_local<kBytes>(first + i * kBytes)));
  }
  return butterfly(value);
}

template <class Item, class Real>
BX_INLINE Real sum_team(const Item& item, const ReductionParams& t, int width, Real value) {
  return fold_team(item, t.scratch, width, value, [](Real a, Real b) { return a + b; });
}

// The largest magnitude so far, and for the Frobenius norm the sum of squares in units of it.
// Units are powers of two, so scaling is exact, and no square overflows or matters if it vanishes.
template <class Real>
struct Tally {
  using Scale = Magnitudes<Real>;
  using Bits = typename Scale::Bits;

  // As a group leaves it in memory.
  struct Partial {
    Bits largest;
    Real squares;
  };

  Bits largest;
  CompensatedSum<Real> squares;

  BX_INLINE void raise_to(Bits magnitude) {
    const Bits raised = max(largest, magnitude);
    const Real ratio = Scale::unit(largest) * Scale::per_unit(raised);
    squares = {squares.sum * ratio * ratio, squares.lost * ratio * ratio};
    largest = raised;
  }

  BX_INLINE void add(Partial partial) {
    raise_to(partial.largest);
    Tally other{partial.largest, {partial.squares, 0}};
    other.raise_to(largest);
    squares.add(other.squares.sum);
  }

  // Over the work-items that share a matrix.
  template <class Item>
  BX_INLINE Partial of_team(const Item& item, const ReductionParams& t) {
    const int width = t.along.items * t.across.items;
    raise_to(fold_team(item, t.scratch, width, largest, [](Bits a, Bits b) { return max(a, b); }));
    if (t.reduction != Reduction::squares) return {largest, 0};
    return {largest, sum_team(item, t, width, squares.sum)};
  }
};

// Whether this group is the last of a matrix's to arrive. If so, it sees what item 0 of each of
// the others wrote before arriving.
template <class Item>
BX_INLINE bool arrives_last(const Item& item, const ReductionParams& t, u64 ticket) {
  item.barrier();
  if (item.id() == 0) {
    item.fence();
    item.store_local(t.scratch, Pack<4>{item.increment(ticket)});
    item.fence();
  }
  item.barrier();
  return item.template load_local<4>(t.scratch).word[0] == t.shares - 1;
}

// Ends a job. A matrix's jobs each leave a partial result and take a ticket, and whichever comes
// last folds them all, in the order of their numbers. No group waits, and the bits do not depend
// on which was last.
//
//     tallies   sub-groups   group          the last group
//     t t t t -> s --+-----> partials[0] --+
//     t t t t -> s --+                     +--> out
//     t t t t -> s --+-----> partials[1] --+
//     t t t t -> s --+
//
// `out` is 0 for every work-item but the one that is to write a matrix's norm.
template <class Item, class Real>
BX_INLINE void deliver(const Item& item, const ReductionParams& t, u64 matrix, u64 share, u64 out,
                       Tally<Real> tally) {
  using Partial = typename Tally<Real>::Partial;
  constexpr int kBytes = sizeof(Partial);
  Partial total = tally.of_team(item, t);
  if (t.shares > 1) {
    const u64 partials = t.partials + matrix * t.shares * kBytes;
    if (item.id() == 0) item.store(partials + share * kBytes, bit_cast<Pack<kBytes>>(total));
    if (t.tickets == 0 || !arrives_last(item, t, t.tickets + matrix * sizeof(u32))) return;
    item.fence();
    tally = {};
#pragma unroll 1
    for (i64 i = item.id(); i < t.shares; i += item.group_size()) {
      tally.add(bit_cast<Partial>(item.template load<kBytes>(partials + i * kBytes)));
    }
    total = tally.of_team(item, t);
  }
  if (out != 0) {
    const Real norm = t.reduction == Reduction::squares
                          ? Item::sqrt(total.squares) * Magnitudes<Real>::unit(total.largest)
                          : bit_cast<Real>(total.largest);
    item.store(out, bit_cast<Pack<sizeof(Real)>>(norm));
  }
}

}  // namespace bx::gpu

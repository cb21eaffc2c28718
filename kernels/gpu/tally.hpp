// A norm's partial result, and how it is gathered from work-items and work-groups.
#pragma once

#include "gpu/pack.hpp"
#include "gpu/params.hpp"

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

// A sum of non-negative numbers that feeds each rounding error into the next addition, so that its
// accuracy does not depend on how many tiles a work-item visits.
template <class Real>
struct Sum {
  Real rounded;
  Real lost;

  BX_INLINE void add(Real value) {
    const Real addend = value + lost;
    const Real next = rounded + addend;
    const bool is_finite = Magnitudes<Real>::of(next) < Magnitudes<Real>::kInfinity;
    lost = is_finite ? (rounded - next) + addend : 0;
    rounded = next;
  }
};

// Gives every work-item the fold of all their values, for an `op` whose identity is zero. A
// butterfly of shuffles folds each sub-group, and a second one the sub-groups' results, so the
// order is fixed by the group's size alone.
template <class Item, class Value, class Op>
BX_INLINE Value fold_group(const Item& item, Value value, Op op) {
  constexpr int kBytes = sizeof(Value);
  const auto butterfly = [&](Value mine) {
    for (int distance = item.lanes() / 2; distance > 0; distance /= 2) {
      mine = op(mine, item.shuffle_xor(mine, distance));
    }
    return mine;
  };
  item.barrier();
  value = butterfly(value);
  if (item.lane() == 0) item.store_local(item.sub_group() * kBytes, bit_cast<Pack<kBytes>>(value));
  item.barrier();
  value = 0;
#pragma unroll 1
  for (int i = item.lane(); i < item.sub_groups(); i += item.lanes()) {
    value = op(value, bit_cast<Value>(item.template load_local<kBytes>(i * kBytes)));
  }
  return butterfly(value);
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
  Sum<Real> squares;

  BX_INLINE void raise_to(Bits magnitude) {
    const Bits raised = max(largest, magnitude);
    const Real ratio = Scale::unit(largest) * Scale::per_unit(raised);
    squares = {squares.rounded * ratio * ratio, squares.lost * ratio * ratio};
    largest = raised;
  }

  BX_INLINE void add(Partial partial) {
    raise_to(partial.largest);
    Tally other{partial.largest, {partial.squares, 0}};
    other.raise_to(largest);
    squares.add(other.squares.rounded);
  }

  template <class Item>
  BX_INLINE Partial of_group(const Item& item, bool with_squares) {
    raise_to(fold_group(item, largest, [](Bits a, Bits b) { return max(a, b); }));
    if (!with_squares) return {largest, 0};
    return {largest, fold_group(item, squares.rounded, [](Real a, Real b) { return a + b; })};
  }
};

// Whether this group is the last of a matrix's to arrive. If so, it sees what item 0 of each of
// the others wrote before arriving.
template <class Item>
BX_INLINE bool arrives_last(const Item& item, u64 ticket, i64 expected) {
  item.barrier();
  if (item.id() == 0) {
    item.fence();
    item.store_local(0, Pack<4>{item.increment(ticket)});
    item.fence();
  }
  item.barrier();
  return item.template load_local<4>(0).word[0] == expected - 1;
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
template <class Item, class Real>
BX_INLINE void deliver(const Item& item, const Params& p, i64 matrix, i64 share, u64 out,
                       Tally<Real> tally) {
  using Partial = typename Tally<Real>::Partial;
  constexpr int kBytes = sizeof(Partial);
  const bool with_squares = p.args.reduction == Reduction::squares;
  Partial total = tally.of_group(item, with_squares);
  if (p.shares > 1) {
    const u64 partials = p.partials + matrix * p.shares * kBytes;
    if (item.id() == 0) item.store(partials + share * kBytes, bit_cast<Pack<kBytes>>(total));
    if (p.tickets == 0 || !arrives_last(item, p.tickets + matrix * sizeof(u32), p.shares)) return;
    item.fence();
    tally = {};
#pragma unroll 1
    for (i64 i = item.id(); i < p.shares; i += item.group_size()) {
      tally.add(bit_cast<Partial>(item.template load<kBytes>(partials + i * kBytes)));
    }
    total = tally.of_group(item, with_squares);
  }
  if (item.id() == 0) {
    const Real norm = with_squares
                          ? Item::sqrt(total.squares) * Magnitudes<Real>::unit(total.largest)
                          : bit_cast<Real>(total.largest);
    item.store(out, bit_cast<Pack<sizeof(Real)>>(norm));
  }
}

}  // namespace bx::gpu

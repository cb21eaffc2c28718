// How a norm's tallies (plan/sum.hpp) are gathered from work-items and work-groups.
#pragma once

#include "gpu/pack.hpp"
#include "plan/sum.hpp"

namespace bx::gpu {

// Gives each work-item the fold of the values of its team: `width` neighbours, a power of two. The
// identity of `op` is zero. A butterfly of shuffles folds each sub-group, and a second one the
// sub-groups' results, so the order is fixed by the width and the sub-group's size alone.
template <class Item, class Value, class Op>
BX_INLINE Value fold_team(const Item& item, int scratch, int width, Value value, Op op) {
  constexpr int kBytes = sizeof(Value);
  const auto butterfly = [&](Value mine) {
    for (int distance = min(width, item.sub_group_size()) / 2; distance > 0; distance /= 2) {
      mine = op(mine, item.shuffle_xor(mine, distance));
    }
    return mine;
  };
  value = butterfly(value);
  if (width <= item.sub_group_size()) return value;

  item.barrier();
  if (item.sub_id() == 0) {
    item.store_local(scratch + item.sub_group() * kBytes, bit_cast<Pack<kBytes>>(value));
  }
  item.barrier();
  const int count = width / item.sub_group_size();
  const int first = scratch + (item.sub_group() & -count) * kBytes;
  value = 0;
#pragma unroll 1
  for (int i = item.sub_id(); i < count; i += item.sub_group_size()) {
    value = op(value, bit_cast<Value>(item.template load_local<kBytes>(first + i * kBytes)));
  }
  return butterfly(value);
}

template <class Item, class Real>
BX_INLINE Real sum_team(const Item& item, const ReductionParams& t, int width, Real value) {
  return fold_team(item, t.scratch, width, value, [](Real a, Real b) { return a + b; });
}

// Over the work-items that share a matrix.
template <class Item, class Real>
BX_INLINE typename Tally<Real>::Partial team_total(const Item& item, const ReductionParams& t,
                                                   Tally<Real> tally) {
  using Bits = typename Tally<Real>::Bits;
  const int width = t.along.items * t.across.items;
  tally.raise_to(
      fold_team(item, t.scratch, width, tally.largest, [](Bits a, Bits b) { return max(a, b); }));
  if (t.reduction != Reduction::squares) return {tally.largest, 0};
  return {tally.largest, sum_team(item, t, width, tally.squares.sum)};
}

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
  Partial total = team_total(item, t, tally);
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
    total = team_total(item, t, tally);
  }
  if (out != 0) {
    const Real norm = total.norm(t.reduction, [](Real each) { return Item::sqrt(each); });
    item.store(out, bit_cast<Pack<sizeof(Real)>>(norm));
  }
}

}  // namespace bx::gpu

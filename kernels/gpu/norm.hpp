// The body that takes a norm of alpha * x + beta * y. It fills the stages as `combine` does, and
// tallies them. A matrix is seen as fibers: its rows or its columns, whichever the norm sums.
//
// The work-items form a box: along a fiber, across the fibers, and through the matrices, if a block
// holds several. Each keeps one tally through a job. A strip is one block's worth of fibers, and a
// matrix is cut into ReductionParams::shares jobs: many for one large matrix, one for a long batch.
//
//     parts == 1: enough strips to fill the grid     parts == 2: too few, so fibers are cut
//     strip 0   0 0 0 0                              strip 0   0 1 0 1
//     strip 1   1 1 1 1                              strip 1   2 3 2 3
//     strip 2   0 0 0 0
//
// The Frobenius norm and the largest magnitude are one reduction, which `deliver` finishes in the
// same launch. The 1 and infinity norms are two. Their jobs leave a small matrix, of maxima or of
// partial sums, whose largest column sum is the norm, and a second launch takes that.
#pragma once

#include "gpu/arithmetic.hpp"
#include "gpu/blocks.hpp"
#include "gpu/stage.hpp"
#include "gpu/tally.hpp"

namespace bx::gpu {

template <class Item, class Real, int Parts>
BX_INLINE Real magnitude(Value<Real, Parts> value) {
  if constexpr (Parts == 1) {
    return bit_cast<Real>(Magnitudes<Real>::of(value.part[0]));
  } else {
    return complex_magnitude(value.part[0], value.part[1],
                             [](Real each) { return Item::sqrt(each); });
  }
}

// What one work-item has seen of a matrix, and of its present fiber.
template <class Item, Variant V>
struct Accumulator {
  using Formula = Arithmetic<Item, V.type>;
  using Real = typename Formula::Real;
  using Scale = Magnitudes<Real>;

  // Elements share one rescaling and one compensated addition, as many as registers allow.
  static constexpr int kChunk = V.size == 16 ? 2 : 4;

  // Takes this item's elements of a fiber: the one at `offsets`, and the others up to `count`
  // beyond.
  BX_INLINE void add(const Item& item, const Params& p, const Formula& formula, Offsets offsets,
                     int count) {
    const Side& along = p.reduction.along;
    const auto read = [&](const Stage& term, int offset) {
      return conjugated(item.template load_local<V.size>(offset), term);
    };
#pragma unroll 1
    for (int first = 0; first < count; first += kChunk * along.items) {
      typename Formula::Element values[kChunk] = {};
#pragma unroll
      for (int i = 0; i < kChunk; ++i) {
        const int index = first + i * along.items;
        if (index >= count) continue;
        const Offsets at = offsets + along.strides * index;
        values[i] = formula.sum(formula.reads_x() ? read(p.x, at.x) : Pack<V.size>{},
                                formula.reads_y() ? read(p.y, at.y) : Pack<V.size>{});
      }
      if (p.reduction.reduction == Reduction::squares) {
        add_squares(values);
      } else {
        add_magnitudes(values, p.reduction.reduction == Reduction::largest);
      }
    }
  }

  BX_INLINE void add_squares(const typename Formula::Element (&values)[kChunk]) {
    auto largest = tally.largest;
#pragma unroll
    for (const auto& value : values) {
#pragma unroll
      for (const Real part : value.part) largest = max(largest, Scale::of(part));
    }
    tally.raise_to(largest);
    const Real per_unit = Scale::per_unit(largest);
    Real squares = 0;
#pragma unroll
    for (const auto& value : values) {
#pragma unroll
      for (const Real part : value.part) squares += (part * per_unit) * (part * per_unit);
    }
    tally.squares.add(squares);
  }

  BX_INLINE void add_magnitudes(const typename Formula::Element (&values)[kChunk], bool is_max) {
    Real sum = 0;
#pragma unroll
    for (const auto& value : values) {
      const Real size = magnitude<Item>(value);
      sum += size;
      if (is_max) tally.largest = max(tally.largest, Scale::of(size));
    }
    fiber.add(sum);
  }

  // `partial` is where the sum goes if it is not of the whole fiber, or 0.
  BX_INLINE void end_fiber(const Item& item, const ReductionParams& t, u64 partial) {
    const Real sum = sum_team(item, t, t.along.items, fiber.sum);
    fiber = {};
    tally.largest = max(tally.largest, Scale::of(sum));
    if (partial != 0) item.store(partial, bit_cast<Pack<sizeof(Real)>>(sum));
  }

  Tally<Real> tally;
  CompensatedSum<Real> fiber;
};

template <Variant V, class Item>
BX_INLINE void norm(const Item& item, const Params& p) {
  using Real = typename Accumulator<Item, V>::Real;
  set_up(item, p);
  const ReductionParams& t = p.reduction;
  const typename Accumulator<Item, V>::Formula formula(p);
  const bool sums_fibers = t.reduction == Reduction::row_sums;
  u32 deep = item.id();
  const int along = int(take_digit<u32>(deep, t.along.items));
  const int across = int(take_digit<u32>(deep, t.across.items));
  list_runs(item, p, p.x, kX, 0);
  list_runs(item, p, p.y, kY, 0);

  int slot = 0;  // of two, since item 0 may be a block ahead of the others
  for (u64 job = item.group(); job < u64(p.jobs); job += item.groups()) {
    u64 stack = job;
    const auto share = u32(take_digit<u64>(stack, t.shares));
    u32 strip = share;
    const u32 part = take_digit(strip, u32(t.parts));
    u32 block = part;
    Accumulator<Item, V> seen{};
    while (strip < u32(t.strips)) {
      if (item.id() == 0) {
        const u64 number = (stack * t.strips + strip) * t.strip_blocks + block;
        locate_block(item, p, number, slot);
      }
      item.barrier();
      Mover<Item, V>(item, p, slot).fill(formula.reads_x(), formula.reads_y());
      item.barrier();

      const Place place = place_at(item, p, slot);
      const auto extent = [&](const Side& side) { return side.box - side.cut.of(place.overhang); };
      const bool has_matrix = int(deep) < extent(t.deep);
      block += u32(t.parts);
      const bool ends_strip = block >= u32(t.strip_blocks);
      const Offsets mine =
          first_offsets(p, place) + t.along.strides * along + t.deep.strides * int(deep);
      // An item has several fibers only if they are whole in the block.
#pragma unroll 1
      for (int first = 0; first < t.across.box; first += t.across.items) {
        const int fiber = first + across;
        const bool has_fiber = has_matrix && fiber < extent(t.across);
        seen.add(item, p, formula, mine + t.across.strides * fiber,
                 has_fiber ? extent(t.along) - along : 0);
        if (!sums_fibers || !ends_strip) continue;
        const u64 index = (stack * t.parts + part) * t.fibers + u64(strip) * t.across.box + fiber;
        const bool leaves_sum = t.parts > 1 && has_fiber && along == 0;
        seen.end_fiber(item, t, leaves_sum ? t.partials + index * sizeof(Real) : 0);
      }
      if (ends_strip) {
        strip += u32(t.strip_shares);
        block = part;
      }
      slot ^= 1;
    }
    if (sums_fibers && t.parts > 1) continue;
    const int matrices = t.deep.box - t.deep.cut.of(place_at(item, p, slot ^ 1).overhang);
    const bool writes = int(deep) < matrices && along == 0 && across == 0;
    const u64 out = window_at(item, p, slot ^ 1, kOut).address + deep * t.out_stride;
    deliver(item, t, stack, share, writes ? out : 0, seen.tally);
  }
}

}  // namespace bx::gpu

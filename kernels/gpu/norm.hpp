// The bodies that reduce alpha * x + beta * y: the loaders of `combine`, with a tally in place of
// the store. A matrix is cut into Params::shares jobs: many for one large matrix, one each for a
// long batch.
#pragma once

#include "gpu/arithmetic.hpp"
#include "gpu/tally.hpp"
#include "gpu/tiles.hpp"

namespace bx::gpu {

template <class Item, class Real, int Parts>
BX_INLINE Real magnitude(Value<Real, Parts> value) {
  using Scale = Magnitudes<Real>;
  if constexpr (Parts == 1) {
    return bit_cast<Real>(Scale::of(value.part[0]));
  } else {
    const auto larger = max(Scale::of(value.part[0]), Scale::of(value.part[1]));
    const Real real = value.part[0] * Scale::per_unit(larger);
    const Real imag = value.part[1] * Scale::per_unit(larger);
    return Item::sqrt(real * real + imag * imag) * Scale::unit(larger);
  }
}

// A work-item's share of one tile of the sum, in the compute type. Element e of slot s is at
// s * kElements + e.
template <class Item, Variant V>
struct Values {
  using Loader = Tiles<Item, V>;
  using Formula = Arithmetic<Item, V.type, V.size>;
  static constexpr int kCount = Loader::kSlots * Loader::kElements;

  BX_INLINE Values(const Loader& tiles, const Formula& formula, const Place& place) {
    const auto terms = tiles.template load<false>(place, formula.reads_x(), formula.reads_y());
    // The zeros beyond an edge are not enough: an infinite scalar would make them NaN.
    tiles.for_elements(place.size, [&](int s, int e, Point /*position*/, bool is_inside) {
      const auto sum = formula.sum(terms.x.slot[s], terms.y.slot[s], e);
      at[s * Loader::kElements + e] = is_inside ? sum : typename Formula::Element{};
    });
  }

  typename Formula::Element at[kCount];
};

BX_INLINE Origins locate_input(const Params& p, i64 matrix) {
  Origins origins = locate(p.args, matrix);
  if (p.dense_stride != 0) origins.x = p.args.x.address + matrix * p.dense_stride;
  return origins;
}

// The Frobenius norm and the largest magnitude: one reduction, so the grid finishes it in one
// launch. A matrix's tiles are dealt to its jobs in turn, each work-item keeps one tally across a
// job's tiles, and `deliver` folds those.
//
//     tiles   0 1 2 0      job 0 -> partials[0]
//             1 2 0 1      job 1 -> partials[1]
//             2 0 1 2      job 2 -> partials[2]
template <Variant V, class Item>
BX_INLINE void reduce(const Item& item, const Params& p) {
  using Tile = Values<Item, V>;
  using Real = typename Tile::Formula::Real;
  using Scale = Magnitudes<Real>;
  const typename Tile::Loader tiles(item, p);
  const typename Tile::Formula formula(p.args);

  for (i64 job = item.group(); job < p.jobs; job += item.groups()) {
    i64 matrix = job;
    const i64 share = take_digit(matrix, p.shares);
    const Origins origins = locate_input(p, matrix);
    Tally<Real> tally{};
    for (i64 index = share; index < p.tiles_down * p.tiles_across; index += p.shares) {
      i64 row = index;
      const i64 col = take_digit(row, p.tiles_across);
      const Tile values(tiles, formula, tiles.place(origins, 1, row, col));
      if (p.args.reduction == Reduction::largest) {
#pragma unroll
        for (const auto& value : values.at) {
          tally.largest = max(tally.largest, Scale::of(magnitude<Item>(value)));
        }
        continue;
      }
      auto largest = tally.largest;
#pragma unroll
      for (const auto& value : values.at) {
#pragma unroll
        for (const Real part : value.part) largest = max(largest, Scale::of(part));
      }
      tally.raise_to(largest);
      const Real per_unit = Scale::per_unit(largest);
      Real squares = 0;
#pragma unroll
      for (const auto& value : values.at) {
#pragma unroll
        for (const Real part : value.part) squares += (part * per_unit) * (part * per_unit);
      }
      tally.squares.add(squares);
    }
    deliver(item, p, matrix, share, origins.out, tally);
  }
}

// Adds `count` runs of `pitch` numbers in local memory onto the first run, as a tree. With the
// barrier at the end of the loop instead, Intel's CPU runtime gets it wrong when not vectorising.
template <class Real, class Item>
BX_INLINE void fold_runs(const Item& item, int count, int pitch) {
  constexpr int kBytes = sizeof(Real);
  while (count > 1) {
    item.barrier();
    const int kept = (count + 1) / 2;
#pragma unroll 1
    for (int i = item.id(); i < (count - kept) * pitch; i += item.group_size()) {
      const Real sum =
          bit_cast<Real>(item.template load_local<kBytes>(i * kBytes)) +
          bit_cast<Real>(item.template load_local<kBytes>((i + kept * pitch) * kBytes));
      item.store_local(i * kBytes, bit_cast<Pack<kBytes>>(sum));
    }
    count = kept;
  }
  item.barrier();
}

// The 1 and infinity norms: a sum along each line (row or column), then a maximum over the lines.
// A strip is one tile's worth of lines. Walking along it, a work-item keeps a sum for each of its
// positions in the tile, and the group then folds the tile to one sum a line.
//
//     parts == 1: enough strips to fill the grid     parts == 2: too few, so lines are cut
//     strip 0   0 0 0 0   job 0 -> its maximum       strip 0   0 1 0 1   each job -> a partial
//     strip 1   1 1 1 1   job 1 -> its maximum       strip 1   2 3 2 3   sum for each line
//     strip 2   0 0 0 0
//
// Either way the jobs leave a small matrix whose largest column sum is the norm, and a second
// launch of this body reduces that. A matrix with only one job needs none.
template <Variant V, class Item>
BX_INLINE void line_sums(const Item& item, const Params& p) {
  using Tile = Values<Item, V>;
  using Real = typename Tile::Formula::Real;
  constexpr int kBytes = sizeof(Real);
  constexpr int kElements = Tile::Loader::kElements;
  const typename Tile::Loader tiles(item, p);
  const typename Tile::Formula formula(p.args);

  const bool of_rows = p.args.reduction == Reduction::row_sums;
  const i64 lines = of_rows ? p.args.rows : p.args.cols;
  const i64 strips = of_rows ? p.tiles_down : p.tiles_across;
  const i64 strip_tiles = of_rows ? p.tiles_across : p.tiles_down;
  const int strip_lines = of_rows ? p.tile.row : p.tile.col;
  const int pitch = strip_lines | 1;
  const Point cell = of_rows ? Point{0, 1, pitch} : Point{0, pitch, 1};

  for (i64 job = item.group(); job < p.jobs; job += item.groups()) {
    i64 matrix = job;
    const i64 share = take_digit(matrix, p.shares);
    i64 strip = share;
    const i64 part = take_digit(strip, p.parts);
    const Origins origins = locate_input(p, matrix);
    Tally<Real> tally{};
    for (; strip < strips; strip += p.shares) {
      Sum<Real> sums[Tile::kCount] = {};
      for (i64 t = part; t < strip_tiles; t += p.parts) {
        const Place at = tiles.place(origins, 1, of_rows ? strip : t, of_rows ? t : strip);
        const Tile values(tiles, formula, at);
#pragma unroll
        for (int i = 0; i < Tile::kCount; ++i) sums[i].add(magnitude<Item>(values.at[i]));
      }

      item.barrier();
      tiles.for_elements(p.tile, [&](int s, int e, Point position, bool is_inside) {
        const auto sum = bit_cast<Pack<kBytes>>(sums[s * kElements + e].rounded);
        if (is_inside) item.store_local(position.dot(cell) * kBytes, sum);
      });
      fold_runs<Real>(item, of_rows ? p.tile.col : p.tile.row, pitch);

      const i64 first = strip * strip_lines;
#pragma unroll 1
      for (int i = item.id(); i < min<i64>(strip_lines, lines - first); i += item.group_size()) {
        const Pack<kBytes> sum = item.template load_local<kBytes>(i * kBytes);
        if (p.parts > 1) {
          item.store(p.partials + ((matrix * p.parts + part) * lines + first + i) * kBytes, sum);
        } else {
          tally.largest = max(tally.largest, Magnitudes<Real>::of(bit_cast<Real>(sum)));
        }
      }
    }
    if (p.parts == 1) deliver(item, p, matrix, share, origins.out, tally);
  }
}

}  // namespace bx::gpu

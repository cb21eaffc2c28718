// Moves tiles between global memory and a work-group's registers. Every body loads through this.
//
// A term is loaded in its own memory order. If that is not the output's, it is then turned through
// local memory, after which slot s of every term holds the same elements as slot s of the output.
//
//      x (transposed)           local memory             out
//      | | | |                                           -------
//      | | | |     --load-->    turn        --store-->   -------
//      v v v v                                           ------>
//
// Whoever writes local memory passes a barrier first, in this file and elsewhere. That protects
// its previous readers, and here costs nothing, since the loads are still in flight.
#pragma once

#include "gpu/pack.hpp"
#include "gpu/params.hpp"
#include "gpu/tuning.hpp"

namespace bx::gpu {

// One tile of the problem.
struct Place {
  Origins origins;  // of its first matrix
  i64 row;
  i64 col;
  Point size;  // less than Params::tile at an edge
};

template <class Item, Variant V>
class Tiles {
 public:
  static constexpr int kSize = V.size;
  static constexpr int kBytes = V.wide ? kWideBytes : kSize;
  static constexpr int kElements = kBytes / kSize;  // in a slot
  static constexpr int kSlots = 1 << slot_bits(V);

  // A work-item's share of a tile. What lies outside the matrix is zero.
  struct Fragment {
    Pack<kBytes> slot[kSlots];
  };

  struct Terms {
    Fragment x;
    Fragment y;
  };

  BX_INLINE Tiles(const Item& item, const Params& params)
      : item_(item),
        p_(params),
        out_(first_position(params.out)),
        x_(first_position(params.x)),
        y_(first_position(params.y)) {}

  BX_INLINE Place place(Origins origins, int matrices, i64 tile_row, i64 tile_col) const {
    const i64 row = tile_row * p_.tile.row;
    const i64 col = tile_col * p_.tile.col;
    const int rows = int(min<i64>(p_.tile.row, p_.args.rows - row));
    const int cols = int(min<i64>(p_.tile.col, p_.args.cols - col));
    return {origins, row, col, {matrices, rows, cols}};
  }

  // Both terms, in the output's order. All loads are issued before any is used.
  template <bool MayTurnX = true>
  BX_INLINE Terms load(const Place& at, bool reads_x, bool reads_y) const {
    Terms terms{};
    if (reads_x) fetch(terms.x, p_.x, first_slot(x_, at, p_.args.x, at.origins.x));
    if (reads_y) fetch(terms.y, p_.y, first_slot(y_, at, p_.args.y, at.origins.y));
    if (reads_x) {
      if (MayTurnX && p_.x.transposed) turn(terms.x, p_.x, x_, at.size);
      conjugate(terms.x, p_.args.x);
    }
    if (reads_y) {
      if (p_.y.transposed) turn(terms.y, p_.y, y_, at.size);
      conjugate(terms.y, p_.args.y);
    }
    return terms;
  }

  BX_INLINE void store(const Place& at, const Fragment& data) const {
    const Slot first = first_slot(out_, at, p_.args.out, at.origins.out);
    if (in_halves()) {
      for_whole_slots(p_.out, first, [&](int s, u64 address) {
#pragma unroll
        for (int h = 0; h < kSize / kHalf; ++h) {
          item_.store(address + h * kHalf, data.slot[s].template get<kHalf>(h));
        }
      });
    } else {
      for_whole_slots(p_.out, first,
                      [&](int s, u64 address) { item_.store(address, data.slot[s]); });
    }
    for_cut_slots(p_.out, first, [&](int s, u64 address, int count) {
      Pack<kBytes> rest = data.slot[s];
#pragma unroll 1
      for (int i = 0; i < count; ++i) item_.store(address + i * kSize, rest.template pop<kSize>());
    });
  }

  // Calls visit(slot, element, position, whether that is within `size`), in the output's order.
  template <class Visit>
  BX_INLINE void for_elements(Point size, Visit visit) const {
    for_slots(p_.out, first_slot(out_, size), [&](int s, const Slot& slot) {
#pragma unroll
      for (int e = 0; e < kElements; ++e) {
        visit(s, e, slot.at + Point{0, 0, e}, e < slot.run(p_.out));
      }
    });
  }

 private:
  static constexpr int kIdle = 1 << 20;  // a matrix beyond any tile, for items outside the box
  static constexpr bool kMayBeComplex =
      V.type == Type::c64 || V.type == Type::c128 || (V.type == Type::bits && kSize >= 8);
  static constexpr int kHalf = kSize >= 8 ? kSize / 2 : kSize;

  struct Slot {
    Point at;
    Point to_last;  // element of the tile that is in the matrix
    u64 address;
    u32 cell;

    BX_INLINE bool is_inside() const { return (to_last.matrix | to_last.row | to_last.col) >= 0; }

    // The elements from here to the edge.
    BX_INLINE int run(const Walk& walk) const {
      if (!is_inside()) return 0;
      return kElements == 1 ? 1 : (walk.transposed ? to_last.row : to_last.col) + 1;
    }
  };

  // A complex number may lie at half its own alignment.
  BX_INLINE bool in_halves() const { return !V.wide && kMayBeComplex && p_.args.alignment < kSize; }

  // A slot's position is the same in every pass over every tile. Left alone, the compiler would
  // work out all of them once, and spend a hundred registers keeping them.
  BX_INLINE static Point afresh(Point at) {
    return {Item::opaque(at.matrix), Item::opaque(at.row), Item::opaque(at.col)};
  }

  BX_INLINE Point first_position(const Walk& walk) const {
    const u32 fast_items = walk.transposed ? walk.items.row : walk.items.col;
    const u32 slow_items = walk.transposed ? walk.items.col : walk.items.row;
    const u32 line = u32(item_.id()) / fast_items;
    const int matrix = int(line / slow_items);
    const int fast = int(item_.id() - line * fast_items);
    const int slow = int(line - matrix * slow_items);
    return {matrix < walk.items.matrix ? matrix : kIdle,
            (walk.transposed ? fast : slow) * walk.row_gap,
            (walk.transposed ? slow : fast) * walk.col_gap};
  }

  BX_INLINE Slot first_slot(Point at, Point size) const {
    at = afresh(at);
    const u32 cell = u32(at.matrix) * p_.cell.matrix + at.row * p_.cell.row + at.col * p_.cell.col;
    return {at, size - at - Point{1, 1, 1}, 0, cell};
  }

  BX_INLINE Slot first_slot(Point at, const Place& tile, const Operand& operand, u64 origin) const {
    Slot slot = first_slot(at, tile.size);
    slot.address = origin + u64(slot.at.matrix) * operand.batch_stride[0] +
                   u64(tile.row + slot.at.row) * operand.row_stride +
                   u64(tile.col + slot.at.col) * operand.col_stride;
    return slot;
  }

  // The compiler drops whichever of a slot's members go unused.
  template <int S = 0, class Visit>
  BX_INLINE static void for_slots(const Walk& walk, Slot slot, Visit visit) {
    visit(S, slot);
    if constexpr (S + 1 < kSlots) {
      const Jump& jump = walk.jump[(S % 2 == 1) + (S % 4 == 3) + (S % 8 == 7)];
      const Slot next{slot.at + jump.by, slot.to_last - jump.by,
                      Item::opaque(slot.address + jump.bytes), slot.cell + jump.cells};
      for_slots<S + 1>(walk, next, visit);
    }
  }

  template <class Visit>
  BX_INLINE static void for_whole_slots(const Walk& walk, Slot first, Visit visit) {
    for_slots(walk, first, [&](int s, const Slot& slot) {
      if (slot.run(walk) >= kElements) visit(s, slot.address);
    });
  }

  // A line that ends inside a wide slot is finished element by element, out of the common path:
  // no byte beyond it is even read.
  template <class Visit>
  BX_INLINE static void for_cut_slots(const Walk& walk, Slot first, Visit visit) {
    if constexpr (kElements > 1) {
      if (first.run(walk) % kElements == 0) return;
      for_slots(walk, first, [&](int s, const Slot& slot) {
        if (slot.run(walk) < kElements) visit(s, slot.address, slot.run(walk));
      });
    }
  }

  BX_INLINE void fetch(Fragment& data, const Walk& walk, Slot first) const {
    if (in_halves()) {
      for_whole_slots(walk, first, [&](int s, u64 address) {
#pragma unroll
        for (int h = 0; h < kSize / kHalf; ++h) {
          data.slot[s].put(h, item_.template load<kHalf>(address + h * kHalf));
        }
      });
    } else {
      for_whole_slots(walk, first, [&](int s, u64 address) {
        data.slot[s] = item_.template load<kBytes>(address);
      });
    }
    for_cut_slots(walk, first, [&](int s, u64 address, int count) {
#pragma unroll 1
      for (int i = count - 1; i >= 0; --i) {
        data.slot[s].push(item_.template load<kSize>(address + i * kSize));
      }
    });
  }

  BX_INLINE static void conjugate(Fragment& data, const Operand& operand) {
    if constexpr (kMayBeComplex) {
      const u32 sign = operand.conjugate ? 0x80000000U : 0;
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
#pragma unroll
        for (int e = 1; e <= kElements; ++e) data.slot[s].word[e * kSize / 4 - 1] ^= sign;
      }
    }
  }

  BX_INLINE void turn(Fragment& data, const Walk& walk, Point first, Point size) const {
    item_.barrier();
    if constexpr (V.wide) {
      turn_wide(data, afresh(first));
    } else {
      turn_elements(data, walk, first, size);
    }
  }

  // An element takes a cell of at least one bank, and lines of cells have an odd length, so that
  // going along a line and going across the lines both visit every bank in turn.
  BX_INLINE void turn_elements(Fragment& data, const Walk& walk, Point first, Point size) const {
    constexpr int kCell = sizeof(Pack<kSize>);
    for_slots(walk, first_slot(first, size), [&](int s, const Slot& slot) {
      if (!slot.is_inside()) return;
      item_.store_local(int(slot.cell * kCell), bit_cast<Pack<kCell>>(data.slot[s]));
    });
    item_.barrier();
    data = {};
    for_slots(p_.out, first_slot(out_, size), [&](int s, const Slot& slot) {
      if (!slot.is_inside()) return;
      data.slot[s] =
          bit_cast<Pack<kSize>>(item_.template load_local<kCell>(int(slot.cell * kCell)));
    });
  }

  // An item's four slots are neighbouring columns, so it holds a block of kElements x 4. It turns
  // the block in registers and writes its rows. For float32:
  //
  //     slot  0 1 2 3
  //           a e i m        a e i m  -> row r
  //           b f j n        b f j n  -> row r + 1
  //           c g k o        c g k o  -> row r + 2
  //           d h l p        d h l p  -> row r + 3
  //
  // Consecutive items write kElements rows apart, which would be all in the same banks. Padding
  // would cost the alignment, so the 16-byte packs of a row are permuted instead: eight consecutive
  // items then cover all 128 bytes of banks, writing or reading. A block of bytes or half-words
  // fills only part of a pack, and the items next to it the rest: they are in the same access if
  // the tile is eight packs high.
  BX_INLINE void turn_wide(Fragment& data, Point first) const {
    constexpr int kColumns = min(kSlots, kElements);  // that one write to local memory holds
    if (first.matrix != kIdle) {
#pragma unroll
      for (int row = 0; row < kElements; ++row) {
#pragma unroll
        for (int col = 0; col < kSlots; col += kColumns) {
          Pack<kColumns * kSize> piece{};
#pragma unroll
          for (int c = 0; c < kColumns; ++c) {
            piece.put(c, data.slot[col + c].template get<kSize>(row));
          }
          item_.store_local(swizzled(first + Point{0, 0, col}) + row * p_.tile.col * kSize, piece);
        }
      }
    }
    item_.barrier();
    if (out_.matrix != kIdle) {
      for_slots(p_.out, first_slot(out_, p_.tile), [&](int s, const Slot& slot) {
        data.slot[s] = item_.template load_local<kWideBytes>(swizzled(slot.at));
      });
    }
  }

  BX_INLINE int swizzled(Point at) const {
    const int twist = int(u32(at.row) / kElements % 8) * kWideBytes;
    return at.row * p_.tile.col * kSize + (at.col * kSize ^ twist);
  }

  const Item& item_;
  const Params& p_;
  Point out_;  // where this item's first slot lies, in each operand's walk
  Point x_;
  Point y_;
};

// Takes the fastest digit off a mixed-radix number. Most digits are last, and need no division.
BX_INLINE i64 take_digit(i64& number, i64 radix) {
  const i64 rest = number < radix ? 0 : i64(u64(number) / u64(radix));
  const i64 digit = number - rest * radix;
  number = rest;
  return digit;
}

}  // namespace bx::gpu

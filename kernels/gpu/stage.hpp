// Moves one operand's part of a block between global memory and its stage, as bits.
//
// The accesses of all its runs are numbered in a row, and dealt to the work-items in turn, so they
// coalesce whatever the runs' length. A run has the same offset within 16 bytes in both memories,
// so its middle moves in packs that are aligned in both. One item then moves its two ends, in
// pieces. No byte outside the run is touched.
//
//     |. . . 1|2 2 4 4|     16      |     16      |     16      |8 8 1 .|
//         head        item 0        item 1        item 2          tail
//
// An operand with wide gaps, or a complex one at half its alignment, has a smaller Stage::unit.
#pragma once

#include "gpu/blocks.hpp"

namespace bx::gpu {

template <class Item, Variant V>
class Mover {
 public:
  // For the block that is listed in `slot`.
  BX_INLINE Mover(const Item& item, const Params& p, int slot)
      : item_(item), p_(p), slot_(slot), overhang_(place_at(item, p, slot).overhang) {}

  BX_INLINE void fill(bool reads_x, bool reads_y) const {
    // One copy of the code serves both terms, which shortens a device's compilation.
#pragma unroll 1
    for (int term = reads_x ? kX : kY; term <= (reads_y ? kY : kX); ++term) {
      move<true>(term == kX ? Runs(p_.x) : Runs(p_.y), term);
    }
  }

  BX_INLINE void drain() const { move<false>(Runs(p_.out), kOut); }

 private:
  // The sizes that elements may have, which spare code that cannot run.
  static constexpr int kMost = V.size;
  static constexpr int kLeast = has_mixed_sizes(V) ? 1 : kMost;
  static constexpr int kLeastUnit = kLeast >= 8 ? kLeast / 2 : kLeast;

  // As much of a Stage as moving needs.
  struct Runs {
    BX_INLINE explicit Runs(const Stage& s)
        : step(s.step),
          unit(s.unit),
          runs(s.runs),
          accesses(s.accesses),
          total(s.total),
          per_access(s.per_access),
          table(s.table),
          has_ends(s.has_ends) {}

    i64 step;
    int unit;
    int runs;
    int accesses;
    u32 total;
    u32 per_access;
    int table;
    int has_ends;
  };

  struct Start {
    u64 address;
    int offset;
    bool is_inside;
  };

  // An interior block whose runs have no ends is plain: nothing in it is tested.
  template <bool Fills>
  BX_INLINE void move(const Runs& stage, int operand) const {
    const Window window = window_at(item_, p_, slot_, operand);
    if (stage.unit != kPackBytes) {
      move_elements<Fills, min(kMost, kPackBytes / 2)>(stage, window);
    } else if (overhang_ == 0 && stage.has_ends == 0) {
      move_middles<Fills, kPackBytes, true>(stage, window);
    } else {
      move_middles<Fills, kPackBytes, false>(stage, window);
      if constexpr (kLeast < kPackBytes) {
        if (stage.has_ends != 0) move_ends<Fills>(stage, window);
      }
    }
  }

  template <bool Fills, int Unit>
  BX_INLINE void move_elements(const Runs& stage, const Window& window) const {
    if (Unit == kLeastUnit || stage.unit == Unit) {
      move_middles<Fills, Unit, false>(stage, window);
    } else if constexpr (Unit > kLeastUnit) {
      move_elements<Fills, Unit / 2>(stage, window);
    }
  }

  BX_INLINE Start start_of(const Runs& stage, const Window& window, int index) const {
    const Run run = read_entry<Run>(item_, stage.table, index);
    return {window.address + run.bytes, window.offset + run.offset,
            gpu::is_inside(p_, run.coordinates, overhang_)};
  }

  // A fill goes on to its next accesses before it waits for this one, so that all are in flight.
  template <bool Fills, int Bytes, class Next>
  BX_INLINE void access(bool is_inside, bool is_repeat, u64 address, int offset, Next next) const {
    if constexpr (Fills) {
      Pack<Bytes> pack{};
      if (is_inside) pack = item_.template load<Bytes>(address);
      next();
      if (is_inside && !is_repeat) item_.store_local(offset, pack);
    } else {
      if (is_inside) item_.store(address, item_.template load_local<Bytes>(offset));
      next();
    }
  }

  // A batch may run beyond the last access, and then repeats its load.
  template <bool Fills, int Unit, bool IsPlain, int Count>
  BX_INLINE void move_batch(const Runs& stage, const Window& window, u32 wanted) const {
    const u32 number = Fills ? min(wanted, stage.total - 1) : wanted;
    const int run = int((u64(number) * stage.per_access + stage.per_access) >> 32);
    const u32 index = number - run * stage.accesses;
    const Start start = start_of(stage, window, run);
    const u32 head =
        IsPlain || Unit < kPackBytes || kLeast == kPackBytes ? 0 : -start.offset & (Unit - 1);
    const int along = int(head + index * Unit);
    const u64 address = start.address + (Unit > kMost ? u32(along) : head + index * stage.step);
    const bool is_inside = IsPlain || (start.is_inside && along <= window.length - Unit);
    access<Fills, Unit>(is_inside, wanted >= stage.total, address, start.offset + along, [&] {
      if constexpr (Count > 1) {
        move_batch<Fills, Unit, IsPlain, Count - 1>(stage, window, wanted + item_.group_size());
      }
    });
  }

  template <bool Fills, int Unit, bool IsPlain>
  BX_INLINE void move_middles(const Runs& stage, const Window& window) const {
    // A conversion has a loop for each size of element, so it unrolls only that of packs.
    constexpr bool kIsUnrolled = Fills && (Unit == kPackBytes || !has_mixed_sizes(V));
    constexpr int kBatch = kIsUnrolled ? loads_in_flight(V) : 1;
#pragma unroll 1
    for (u32 first = item_.id(); first < stage.total; first += kBatch * item_.group_size()) {
      move_batch<Fills, Unit, IsPlain, kBatch>(stage, window, first);
    }
  }

  // Pieces grow up to the first aligned pack, and shrink after the last.
  template <bool Fills, int Bytes, bool Grows>
  BX_INLINE void move_pieces(const Start& run, int at, int length) const {
    const bool is_piece = at + Bytes <= length && (!Grows || (-run.offset & Bytes) != 0);
    const int next = is_piece ? at + Bytes : at;
    access<Fills, Bytes>(is_piece, false, run.address + u32(at), run.offset + at, [&] {
      if constexpr (Grows && 2 * Bytes < kPackBytes) {
        move_pieces<Fills, 2 * Bytes, true>(run, next, length);
      } else if constexpr (Grows) {
        move_pieces<Fills, Bytes, false>(run, next + ((length - next) & -kPackBytes), length);
      } else if constexpr (Bytes > kLeast) {
        move_pieces<Fills, Bytes / 2, false>(run, next, length);
      }
    });
  }

  template <bool Fills>
  BX_INLINE void move_ends(const Runs& stage, const Window& window) const {
#pragma unroll 1
    for (int run = item_.id(); run < stage.runs; run += item_.group_size()) {
      const Start start = start_of(stage, window, run);
      if (start.is_inside) move_pieces<Fills, kLeast, true>(start, 0, window.length);
    }
  }

  const Item& item_;
  const Params& p_;
  int slot_;
  Coordinates overhang_;
};

}  // namespace bx::gpu

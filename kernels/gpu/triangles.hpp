// The body that packs, unpacks and mirrors triangles. A job is a square block that meets the
// triangle, in one matrix or in several small ones. It is read once into local memory, and written
// from there to its own place and to its mirror image's. Each time, neighbouring work-items take
// neighbouring elements of that operand's runs. Rows have any alignment, so an access is an
// element.
#pragma once

#include "gpu/blocks.hpp"

namespace bx::gpu {

// Where a job's matrix starts in each operand.
struct Starts {
  u64 out;
  u64 x;
};

template <int Size, class Item>
class TriangleBlock {
 public:
  BX_INLINE TriangleBlock(const Item& item, const Params& p, u64 job)
      : item_(item), p_(p), t_(p.triangle) {
    const Pair pair = take_pair(job, u64(p.side_blocks));
    first_row_ = i64(max(pair.row, pair.col) << t_.side_bits);
    first_col_ = i64(min(pair.row, pair.col) << t_.side_bits);
    const i64 first_matrix = i64(job) * t_.depth;
    depth_ = int(min<i64>(t_.depth, t_.matrices - first_matrix));
#pragma unroll 1
    for (int i = item.id(); i < depth_; i += item.group_size()) {
      const Weighted at = weigh(item, p.grid, u64(first_matrix + i));
      write_entry(item, p.places, i,
                  Starts{p.out.address + at.sum[kOut], p.x.address + at.sum[kX]});
    }
  }

  BX_INLINE void read() const {
    for_elements(t_.source, t_.work.is_strict, [&](Starts starts, i64 offset, int cell) {
      item_.store_local(cell, load(starts.x + offset));
    });
  }

  BX_INLINE void write(const TriangleLayout& layout, int strict, Number flips) const {
    const Pack<Size> flipped = resized<Size>(bit_cast<Pack<16>>(flips));
    for_elements(layout, strict, [&](Starts starts, i64 offset, int cell) {
      Pack<Size> bits = p_.terms > 0 ? item_.template load_local<Size>(cell) : Pack<Size>{};
#pragma unroll
      for (int w = 0; w < Pack<Size>::kWords; ++w) bits.word[w] ^= flipped.word[w];
      store(starts.out + offset, bits);
    });
  }

 private:
  struct Halves {
    Pack<max(Size / 2, 4)> low, high;
  };

  // A row of cells is one longer than a block's, so a column's fall in different banks.
  template <class Visit>
  BX_INLINE void for_elements(const TriangleLayout& layout, int strict, Visit visit) const {
    const int bits = t_.side_bits, last = (1 << bits) - 1;
#pragma unroll 4
    for (int index = item_.id(); index < depth_ << 2 * bits; index += item_.group_size()) {
      const int fast = index & last, slow = index >> bits & last, matrix = index >> 2 * bits;
      const int row = layout.runs_along_rows != 0 ? slow : fast, col = fast + slow - row;
      const i64 i = first_row_ + row, j = first_col_ + col;
      if (i >= t_.n || j > i - strict) continue;
      visit(read_entry<Starts>(item_, p_.places, matrix), layout.offset(i, j),
            t_.cells + (((matrix << bits) + row) * (last + 2) + col) * Size);
    }
  }

  BX_INLINE Pack<Size> load(u64 address) const {
    if constexpr (Size >= 8) {
      if (t_.has_halves != 0) {
        return bit_cast<Pack<Size>>(Halves{item_.template load<Size / 2>(address),
                                           item_.template load<Size / 2>(address + Size / 2)});
      }
    }
    return item_.template load<Size>(address);
  }

  BX_INLINE void store(u64 address, Pack<Size> bits) const {
    if constexpr (Size >= 8) {
      if (t_.has_halves != 0) {
        item_.store(address, bit_cast<Halves>(bits).low);
        return item_.store(address + Size / 2, bit_cast<Halves>(bits).high);
      }
    }
    item_.store(address, bits);
  }

  const Item& item_;
  const Params& p_;
  const TriangleParams& t_;
  i64 first_row_;
  i64 first_col_;
  int depth_;
};

template <int Size, class Item>
BX_INLINE void move_triangles(const Item& item, const Params& p) {
  const TriangleParams& t = p.triangle;
  set_up(item, p);
  for (i64 job = item.group(); job < p.jobs; job += item.groups()) {
    const TriangleBlock<Size, Item> block(item, p, u64(job));
    item.barrier();
    if (p.terms > 0) block.read();
    item.barrier();
    if (t.work.writes_own != 0) block.write(t.target, t.work.is_strict, {});
    if (t.work.writes_mirror != 0) block.write(t.target.transposed(), 1, p.alpha.number);
    item.barrier();
  }
}

}  // namespace bx::gpu

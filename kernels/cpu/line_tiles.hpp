// Transposes in the cache: see line_tiling.hpp. Register tiles turn a block of the term, whole
// lines at a time, and each row is then scaled, added or converted on its way to whole lines of the
// output:
//
//     term --tiles--> turned block --scale, add, convert--> out
//                  (first-level cache)
//
// Where the output's lines can't push each other out, a move or a real scale goes straight there.
#pragma once

#include "cpu/line_tiling.hpp"
#include "cpu/loops.hpp"
#include "cpu/runs.hpp"
#include "plan/scalars.hpp"

namespace bx::BX_TARGET {

// A vector of results, from that place in a row of each term.
template <int Index>
class LineArithmetic {
 public:
  static constexpr LineLoop kLoop = kLineLoops[Index];
  using Real = std::conditional_t<kLoop.is_double(), double, float>;

  BX_INLINE LineArithmetic(const KernelArgs& args, int turned)
      : a_(factor(args, turned)), b_(factor(args, kX + kY - turned)) {}

  BX_INLINE auto operator()(const char* x, const char* y, u64 byte) const {
    constexpr bool kAdds = kLoop.work == LineWork::adds;
    if constexpr (kLoop.work == LineWork::moves) {
      return kLoop.size < 8 ? load<Words>(x + byte) : load<Words>(x + byte) ^ a_;
    } else if constexpr (parts_of(kLoop.to) == 2) {
      static_assert(!kAdds);
      return a_ * load<Reals>(x + byte);
    } else {
      return narrow<kLoop.to, Real>([&](int vector) BX_INLINED {
        const u64 at = (byte / kLoop.size + vector * kLengthOf<Reals>)*kLoop.term_size();
        const Reals product = widen<kLoop.from, Real>(x + at) * a_;
        return kAdds ? product + widen<kLoop.from, Real>(y + at) * b_ : product;
      });
    }
  }

 private:
  using Reals = Vector<Real>;

  // Of a move, the sign bits that conjugation flips.
  BX_INLINE static auto factor(const KernelArgs& args, int term) {
    const bool conjugates = args.operands[term].conjugate != 0;
    if constexpr (kLoop.work == LineWork::moves) {
      const u64 signs[] = {u64(conjugates && kLoop.size == 8) << 63, u64(conjugates) << 63};
      return repeated(reinterpret_cast<const char*>(signs), sizeof signs);
    } else {
      const Factor<Real> number = read_factor<Real>({0, args.numbers[term - kX]});
      const auto parts = bit_cast<Reals>(
          repeated(reinterpret_cast<const char*>(&number), parts_of(kLoop.to) * sizeof(Real)));
      if constexpr (parts_of(kLoop.to) == 2) {
        return ComplexFactors<Real>(parts, conjugates);
      } else {
        return parts;
      }
    }
  }

  decltype(factor({}, 0)) a_, b_;
};

template <int Index>
class LineTiles {
 public:
  BX_INLINE LineTiles(const KernelArgs& args, const LineTiling& tiling, char* memory)
      : args_(args), tiling_(tiling), memory_(memory), arithmetic_(args, tiling.turned) {}

  BX_INLINE void run(i64 task) {
    const LineAxis &rows = tiling_.rows, &cols = tiling_.cols;
    const i64 shares = quotient(tiling_.matrices * rows.blocks * cols.blocks, tiling_.share);
    const i64 first = quotient(shares * task, tiling_.tasks) * tiling_.share;
    const i64 end = quotient(shares * (task + 1), tiling_.tasks) * tiling_.share;
    const i64 strip = quotient(first, cols.blocks);
    i64 matrix = quotient(strip, rows.blocks);
    i64 row = strip - matrix * rows.blocks, col = first - strip * cols.blocks;
    for (i64 block = first; block < end; ++block) {
      if (block == first || (row | col) == 0) find_matrix(matrix++);
      const Range down{rows.start(row, row_lead_), rows.start(row + 1, row_lead_)};
      const Range along{cols.start(col, col_lead_), cols.start(col + 1, col_lead_)};
      if (!tiling_.is_mirrored) {
        copy_block(down, along);
      } else if (row == col || ((row + col) % 2 == 0) == (row < col)) {  // which evens the tasks
        exchange_blocks(down, along);
      }
      if (++col < cols.blocks) continue;
      col = 0;
      if (++row == rows.blocks) row = 0;
    }
  }

 private:
  static constexpr LineLoop kLoop = kLineLoops[Index];
  static constexpr int kTermSize = kLoop.term_size();

  BX_INLINE void find_matrix(i64 matrix) {
    for (int o = 0; o < kArrays; ++o) at_[o] = reinterpret_cast<char*>(args_.operands[o].address);
    for (int b = 0; b < tiling_.batch_rank; ++b) {
      const AxisOf<kArrays>& axis = tiling_.batch[b];
      const i64 outer = quotient(matrix, axis.extent);
      const i64 index = std::exchange(matrix, outer) - outer * axis.extent;
      for (int o = 0; o < kArrays; ++o) at_[o] += index * axis.stride[o];
    }
    row_lead_ = tiling_.rows.lead(at_[tiling_.turned]);
    col_lead_ = tiling_.cols.lead(at_[kOut]);
  }

  BX_INLINE char* corner(int operand, Range down, Range along) const {
    return at_[operand] + down.begin * tiling_.rows.stride[operand] +
           along.begin * tiling_.cols.stride[operand];
  }

  template <TileKind Kind = kStripTile<kTermSize>>
  BX_INLINE void turn(int term, Range down, Range along, Runs<char> to, auto... factor) const {
    turn_runs<kTermSize, Kind>({corner(term, down, along), tiling_.cols.stride[term]}, to,
                               down.end - down.begin, along.end - along.begin, factor...);
  }

  BX_INLINE Runs<const char> turned(int term, Range down, Range along, int place) const {
    char* const first = memory_ + place * tiling_.block_bytes;
    turn(term, down, along, {first, tiling_.pitch});
    return {first, tiling_.pitch};
  }

  BX_INLINE Runs<const char> unturned(Range down, Range along) const {
    if (kLoop.work != LineWork::adds) return {memory_, 0};  // which is not read
    const int term = kX + kY - tiling_.turned;
    return {corner(term, down, along), tiling_.rows.stride[term]};
  }

  BX_INLINE void copy_block(Range down, Range along) const {
    const Runs<char> out{corner(kOut, down, along), tiling_.rows.stride[kOut]};
    if constexpr (kLoop.can_be_direct() && kLoop.work == LineWork::moves) {
      if (tiling_.is_direct) return turn<TileKind::line>(kX, down, along, out);
    } else if constexpr (kLoop.can_be_direct()) {
      using Real = typename LineArithmetic<Index>::Real;
      const Real alpha = read_factor<Real>({0, args_.numbers[0]}).real;
      if (tiling_.is_direct) return turn<TileKind::line>(kX, down, along, out, alpha);
    }
    const Runs<const char> x = turned(tiling_.turned, down, along, 0);
    write(x,
          kLoop.work == LineWork::adds && tiling_.turns_both ? turned(kY, down, along, 1)
                                                             : unturned(down, along),
          down, along);
  }

  // Each needs the other, so both are read before either is written.
  BX_INLINE void exchange_blocks(Range down, Range along) const {
    const Runs<const char> own = turned(tiling_.turned, down, along, 0);
    if (down.begin != along.begin)
      write(turned(tiling_.turned, along, down, 1), unturned(along, down), along, down);
    write(own, unturned(down, along), down, along);
  }

  // A ragged row's first and last line overlap the others. They are computed first, since y may be
  // the output.
  [[gnu::noinline]] void write(Runs<const char> x, Runs<const char> y, Range down,
                               Range along) const {
    constexpr int kVectors = kLineBytes / kVectorBytes;
    const LineArithmetic<Index> arithmetic = arithmetic_;
    const Runs<char> out{corner(kOut, down, along), tiling_.rows.stride[kOut]};
    const i64 last = (along.end - along.begin) * kLoop.size - kLineBytes;
    const i64 first = tiling_.cols.aligns
                          ? bytes_to_boundary(out.first, kLineBytes) / kLoop.size * kLoop.size
                          : 0;
    const bool has_head = first != 0, has_tail = (last - first) % kLineBytes != 0;
    for (i64 row = 0; row < down.end - down.begin; ++row) {
      struct Results {
        decltype(arithmetic(x.first, y.first, 0)) vectors[kVectors];
      };
      const auto results = [&, xs = x(row), ys = y(row)](i64 at) BX_INLINED {
        Results line;
#pragma GCC unroll 4
        for (int i = 0; i < kVectors; ++i)
          line.vectors[i] = arithmetic(xs, ys, at + i * kVectorBytes);
        return line;
      };
      const auto put = [to = out(row)](i64 at, const Results& line) BX_INLINED {
#pragma GCC unroll 4
        for (int i = 0; i < kVectors; ++i) store(to + at + i * kVectorBytes, line.vectors[i]);
      };
      Results head{}, tail{};
      if (has_head) head = results(0);
      if (has_tail) tail = results(last);
#pragma GCC unroll 2
      for (i64 at = first; at <= last; at += kLineBytes) put(at, results(at));
      if (has_head) put(0, head);
      if (has_tail) put(last, tail);
    }
  }

  const KernelArgs& args_;
  const LineTiling& tiling_;
  char* memory_;
  LineArithmetic<Index> arithmetic_;
  char* at_[kArrays];  // the present matrix
  i64 row_lead_;
  i64 col_lead_;
};

}  // namespace bx::BX_TARGET

// Batches of small triangles. Their runs are too short to repay any loop's start, so a task lists
// the loads and stores of one matrix, and repeats those for each.
#pragma once

#include "cpu/runs.hpp"
#include "cpu/triangle_tiling.hpp"

namespace bx::BX_TARGET {

template <int Size>
using ElementBits =
    std::conditional_t<Size == 16, Lane, std::conditional_t<Size == 4, u32, Bits<Size>>>;

// It lies in a thread's private memory, and so has no constructor.
template <int Size>
class MoveList {
 public:
  // With `clears`, the source is a row of zeros.
  [[gnu::noinline]] void make(const TriangleTiling& tiling, bool clears) {
    const Triangle work = tiling.work;
    const bool is_dense = tiling.out.runs_along_rows != 0 && tiling.out.col == Size &&
                          (tiling.source.col == Size || clears);
    const i64 least_wide = is_dense ? sizeof(Wide) / Size : tiling.n + 1;
    end_ = moves_;
    if (work.writes_own != 0)
      add(tiling, tiling.out, work.is_strict, {least_wide, tiling.n + 1}, least_wide);
    wide_end_ = end_;
    if (work.writes_own != 0) add(tiling, tiling.out, work.is_strict, {0, least_wide}, 1);
    own_end_ = end_;
    if (work.writes_mirror != 0) add(tiling, tiling.out.transposed(), 1, {0, tiling.n}, 1);
  }

  // Each move serves several matrices, which spares reading the list. They lie far apart, so that
  // each is a stream for the hardware to follow.
  [[gnu::noinline]] void move(char* out, const char* source, i64 count, const AxisOf<2>& batch,
                              const char* signs) const {
    const i64 apart = count / kListedAtOnce, out_step = batch.stride[kOut], step = batch.stride[kX];
    const auto flips = load<Element>(signs);
    for (i64 i = 0; i < apart; ++i)
      move_all<kListedAtOnce>({out + i * out_step, apart * out_step},
                              {source + i * step, apart * step}, flips);
    for (i64 i = apart * kListedAtOnce; i < count; ++i)
      move_all<1>({out + i * out_step, 0}, {source + i * step, 0}, flips);
  }

 private:
  using Element = ElementBits<Size>;
  using Wide = Vector<u32, min(kVectorBytes, 2 * kLaneBytes)>;

  struct Move {
    i64 to;
    i64 from;
  };

  // The output's runs whose lengths are in that range, by moves of so many elements. A run's last
  // move overlaps the one before.
  [[gnu::noinline]] void add(const TriangleTiling& tiling, const TriangleLayout& out, int strict,
                             Range lengths, i64 elements) {
    const bool is_row = out.runs_along_rows != 0;
    const Range all{0, tiling.n};
    for (i64 a = 0; a < tiling.n; ++a) {
      const Range run =
          is_row ? tiling.part_of_row(a, all, strict) : tiling.part_of_column(a, all, strict);
      if (run.end - run.begin < lengths.begin || run.end - run.begin >= lengths.end) continue;
      for (i64 next = run.begin; next < run.end; next += elements) {
        const i64 b = min(next, run.end - elements), i = is_row ? a : b, j = is_row ? b : a;
        *end_++ = {out.offset(i, j), tiling.source.offset(i, j)};
      }
    }
  }

  template <int Count>
  BX_INLINE void move_all(Runs<char> out, Runs<const char> source, Element flips) const {
    const auto move_some = [&]<class T>(const Move* move, const Move* end, T flipped) BX_INLINED {
#pragma GCC unroll 1
      for (; move < end; ++move) {
        const Move offsets = *move;
#pragma GCC unroll 4
        for (int i = 0; i < Count; ++i)
          store(out(i) + offsets.to, T(load<T>(source(i) + offsets.from) ^ flipped));
      }
    };
    move_some(moves_, wide_end_, Wide{});
    move_some(wide_end_, own_end_, Element{});
    move_some(own_end_, end_, flips);
  }

  Move* wide_end_;
  Move* own_end_;  // those of the mirror image follow
  Move* end_;
  Move moves_[kMostListedSide * kMostListedSide];
};

}  // namespace bx::BX_TARGET

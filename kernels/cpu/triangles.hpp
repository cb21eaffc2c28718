// Packs, unpacks and mirrors triangles: see triangle_tiling.hpp. Each element is read once, and
// written to its own place and to its mirror image's while it is in the cache:
//
//     source --rows--> stage --+--rows----------------------> one triangle
//                              +--register tiles--> --rows--> the other
//
// The diagonal only shortens the rows that are copied, so tiles need no mask.
#pragma once

#include "cpu/runs.hpp"
#include "cpu/triangle_tiling.hpp"

namespace bx::BX_TARGET {

template <int Size>
class Triangles {
 public:
  BX_INLINE Triangles(const KernelArgs& args, const TriangleTiling& tiling, char* memory)
      : args_(args), tiling_(tiling), memory_(*reinterpret_cast<Memory*>(memory)) {}

  [[gnu::noinline]] void run(i64 task) {
    const i64 first = quotient(tiling_.blocks * task, tiling_.tasks);
    const i64 end = quotient(tiling_.blocks * (task + 1), tiling_.tasks);
    if (args_.terms == 0) {
      for (i64 at = 0; at < min(tiling_.n, tiling_.block_cols) * Size; at += kVectorBytes)
        store(memory_.stage + at, Words{});
    }
    tiling_.down == 1 ? run_matrices(first, end) : run_blocks(first, end);
    if (tiling_.streams) fence_streams();
  }

 private:
  using Tile = BX_TARGET::Tile<Size, kStripTile<Size>>;
  using Element =
      std::conditional_t<Size == 16, Lane, std::conditional_t<Size == 4, u32, Bits<Size>>>;
  using Wide = Vector<u32, min(kVectorBytes, 2 * kLaneBytes)>;
  static constexpr i64 kBlockSide = staged_triangle_side(Size);
  static constexpr i64 kPitch =
      (kBlockSide * Size + kLineBytes) | kLineBytes;               // with room for a tile
  static constexpr i64 kTurned = max<i64>(kLineBytes / Size, 16);  // columns at a time

  struct Move {
    i64 to;
    i64 from;
  };

  struct Moves {
    const Move* begin;
    const Move* end;
  };

  struct Memory {
    alignas(kLineBytes) char stage[max((kBlockSide + kLineBytes) * kPitch, kMostTriangleRunBytes)];
    char turned[kTurned * kPitch];
    Move moves[kMostListedSide * kMostListedSide];
  };
  static_assert(sizeof(Memory) <= kThreadMemoryBytes);

  struct Block {
    char* out;  // its matrix
    const char* source;
    Range rows;
    Range cols;
  };

  // The part of row i that is in the triangle and in `within`; or, if `Down`, that of column i.
  template <bool Down = false>
  BX_INLINE Range part_of(i64 i, Range within, int strict) const {
    const Range part = tiling_.is_upper != Down
                           ? Range{max(within.begin, i + strict), within.end}
                           : Range{within.begin, min(within.end, i + 1 - strict)};
    return {part.begin, max(part.begin, part.end)};
  }

  BX_INLINE Block find_matrix(i64 matrix) const {
    Block block{reinterpret_cast<char*>(args_.operands[kOut].address),
                args_.terms > 0 ? reinterpret_cast<const char*>(args_.operands[kX].address)
                                : memory_.stage};
    for (int b = 0; b < tiling_.batch_rank; ++b) {
      const AxisOf<2>& axis = tiling_.batch[b];
      const i64 outer = matrix < axis.extent ? 0 : quotient(matrix, axis.extent);
      const i64 index = std::exchange(matrix, outer) - outer * axis.extent;
      block.out += index * axis.stride[kOut];
      block.source += index * axis.stride[kX];
    }
    return block;
  }

  // The first from that number on that meets the triangle. After the last it has no rows.
  [[gnu::noinline]] Block next_block(i64& number, i64 end) const {
    while (number < end) {
      const i64 strip = quotient(number, tiling_.across), matrix = quotient(strip, tiling_.down);
      const i64 row = (strip - matrix * tiling_.down) * tiling_.block_rows;
      const i64 col = (number++ - strip * tiling_.across) * tiling_.block_cols;
      Block block = find_matrix(matrix);
      block.rows = {row, min(row + tiling_.block_rows, tiling_.n)};
      block.cols = {col, min(col + tiling_.block_cols, tiling_.n)};
      if (tiling_.is_upper ? row < block.cols.end : col < block.rows.end) return block;
    }
    return {};
  }

  BX_INLINE void run_blocks(i64 number, i64 end) {
    for (next_ = next_block(number, end); next_.rows.end > 0;) {
      move_block(std::exchange(next_, next_block(number, end)));
    }
  }

  [[gnu::noinline]] void move_block(const Block& block) {
    if (tiling_.method == TriangleMethod::rows) return copy_rows_of(block);
    stage(block);
    if (tiling_.work.writes_own != 0) write(block, tiling_.out, tiling_.work.is_strict);
    if (tiling_.work.writes_mirror == 0) return;
    if ((args_.numbers[0].real | args_.numbers[0].imag) != 0) flip_signs(block);
    write(block, tiling_.out.transposed(), 1);
  }

  BX_INLINE static void copy_run(char* to, i64 to_step, const char* from, i64 from_step, Range run,
                                 bool streams) {
    const i64 count = run.end - run.begin;
    if (to_step == Size && from_step == Size)
      return copy_bytes_or_lines(to, from, count * Size, streams);
    for (i64 i = 0; i < count; ++i) store(to + i * to_step, load<Element>(from + i * from_step));
  }

  [[gnu::noinline]] void copy_rows_of(const Block& block) const {
    const TriangleLayout out = tiling_.out, source = tiling_.source;
    for (i64 i = block.rows.begin; i < block.rows.end; ++i) {
      const Range run = part_of(i, block.cols, tiling_.work.is_strict);
      copy_run(block.out + out.offset(i, run.begin), out.col,
               block.source + source.offset(i, run.begin), args_.terms > 0 ? source.col : Size, run,
               tiling_.streams);
    }
  }

  BX_INLINE char* staged(const Block& block, i64 i, i64 j) const {
    return memory_.stage + (i - block.rows.begin) * kPitch + (j - block.cols.begin) * Size;
  }

  [[gnu::noinline]] void stage(const Block& block) {
    const TriangleLayout source = tiling_.source;
    for (i64 i = block.rows.begin; i < block.rows.end; ++i) {
      const Range run = part_of(i, block.cols, tiling_.work.is_strict);
      copy_run(staged(block, i, run.begin), Size, block.source + source.offset(i, run.begin),
               source.col, run, false);
    }
    fetched_ = next_.rows.begin;
  }

  [[gnu::noinline]] void flip_signs(const Block& block) const {
    const Words flips = repeated(signs(), Size);
    for (i64 i = block.rows.begin; i < block.rows.end; ++i) {
      char* const end = staged(block, i, block.cols.end);
      for (char* at = staged(block, i, block.cols.begin); at < end; at += kVectorBytes)
        store(at, load<Words>(at) ^ flips);
    }
  }

  // While a run is written, memory is asked for a row of the next block, and for the partial lines
  // of a later run, which can't be streamed.
  BX_INLINE void fetch_ahead(const char* later_run, i64 bytes) {
    if (!tiling_.prefetches) return;
    prefetch(later_run), prefetch(later_run + bytes - 1);
    if (fetched_ >= next_.rows.end) return;
    const Range run = part_of(fetched_, next_.cols, 0);
    const char* const first = next_.source + tiling_.source.offset(fetched_++, run.begin);
    for (i64 at = 0; at < (run.end - run.begin) * Size + kLineBytes; at += kLineBytes)
      prefetch(first + at);
  }

  [[gnu::noinline]] void write(const Block& block, const TriangleLayout out, int strict) {
    constexpr i64 kLater = 4;
    if (out.runs_along_rows != 0) {
      for (i64 i = block.rows.begin; i < block.rows.end; ++i) {
        const Range run = part_of(i, block.cols, strict);
        fetch_ahead(block.out + out.offset(i + kLater, run.begin), (run.end - run.begin) * Size);
        copy_run(block.out + out.offset(i, run.begin), out.col, staged(block, i, run.begin), Size,
                 run, tiling_.streams);
      }
      return;
    }
    for (i64 first = block.cols.begin; first < block.cols.end; first += kTurned) {
      const i64 end = min(first + kTurned, block.cols.end);
      const Range rows = part_of<true>(tiling_.is_upper ? end - 1 : first, block.rows, 0);
      turn_runs<Size, kStripTile<Size>>(
          {staged(block, rows.begin, first), kPitch}, {memory_.turned, kPitch},
          round_up(end - first, Tile::kRows), round_up(rows.end - rows.begin, Tile::kCols));
      for (i64 j = first; j < end; ++j) {
        const Range run = part_of<true>(j, block.rows, strict);
        fetch_ahead(block.out + out.offset(run.begin, j + kLater), (run.end - run.begin) * Size);
        copy_run(block.out + out.offset(run.begin, j), out.row,
                 memory_.turned + (j - first) * kPitch + (run.begin - rows.begin) * Size, Size, run,
                 tiling_.streams);
      }
    }
  }

  // Lists the runs that take moves of `Bytes`, and none of `Wider`, in the order of the output. A
  // run's last move overlaps the one before.
  template <int Bytes, int Wider>
  BX_INLINE Moves list_moves(Move*& end, const TriangleLayout& out, int strict,
                             bool is_wanted) const {
    const Move* const begin = end;
    const bool is_row = out.runs_along_rows != 0;
    const bool is_dense =
        is_row && out.col == Size && (tiling_.source.col == Size || args_.terms == 0);
    constexpr i64 kStep = Bytes / Size;
    for (i64 a = 0; a < tiling_.n && is_wanted; ++a) {
      const Range all{0, tiling_.n};
      const Range run = is_row ? part_of(a, all, strict) : part_of<true>(a, all, strict);
      const i64 bytes = is_dense ? (run.end - run.begin) * Size : Size;
      if (bytes < Bytes || (Wider > 0 && bytes >= Wider)) continue;
      for (i64 next = run.begin; next < run.end; next += kStep) {
        const i64 b = min(next, run.end - kStep), i = is_row ? a : b, j = is_row ? b : a;
        *end++ = {out.offset(i, j), tiling_.source.offset(i, j)};
      }
    }
    return {begin, end};
  }

  // Each move serves several matrices, which spares reading the list.
  template <class T, int Count>
  BX_INLINE void make_moves(Moves moves, const Block& at, i64 apart, T flips) const {
    const i64 out_step = apart * tiling_.batch[0].stride[kOut],
              source_step = apart * tiling_.batch[0].stride[kX];
#pragma GCC unroll 1
    for (const Move* move = moves.begin; move < moves.end; ++move) {
      char* const to = at.out + move->to;
      const char* const from = at.source + move->from;
#pragma GCC unroll 4
      for (int i = 0; i < Count; ++i)
        store(to + i * out_step, T(load<T>(from + i * source_step) ^ flips));
    }
  }

  BX_INLINE void list_all_moves() {
    const Triangle work = tiling_.work;
    Move* end = memory_.moves;
    wide_ = list_moves<sizeof(Wide), 0>(end, tiling_.out, work.is_strict, work.writes_own);
    single_ = list_moves<Size, sizeof(Wide)>(end, tiling_.out, work.is_strict, work.writes_own);
    mirror_ = list_moves<Size, 0>(end, tiling_.out.transposed(), 1, work.writes_mirror);
  }

  template <int Count>
  [[gnu::noinline]] void make_all_moves(const Block& at, i64 apart) const {
    make_moves<Wide, Count>(wide_, at, apart, Wide{});
    make_moves<Element, Count>(single_, at, apart, Element{});
    make_moves<Element, Count>(mirror_, at, apart, load<Element>(signs()));
  }

  // The matrices that one move serves lie far apart, so that each is a stream for the hardware to
  // follow.
  BX_INLINE void move_matrices(Block at, i64 count) {
    const bool is_listed = tiling_.method == TriangleMethod::listed;
    const i64 apart = is_listed ? count / kListedAtOnce : 0;
    const auto nth = [&](i64 i) {
      const i64* const stride = tiling_.batch[0].stride;
      return Block{
          at.out + i * stride[kOut], at.source + i * stride[kX], {0, tiling_.n}, {0, tiling_.n}};
    };
    for (i64 i = 0; i < apart; ++i) make_all_moves<kListedAtOnce>(nth(i), apart);
    for (i64 i = apart * kListedAtOnce; i < count; ++i) {
      next_ = nth(i + 1);
      is_listed ? make_all_moves<1>(nth(i), 0) : move_block(nth(i));
    }
  }

  // For matrices that are one block each.
  [[gnu::noinline]] void run_matrices(i64 first, i64 end) {
    const AxisOf<2> inner = tiling_.batch[0];
    if (tiling_.method == TriangleMethod::listed) list_all_moves();
    while (first < end) {
      const i64 count = min(end - first, inner.extent - first % inner.extent);
      move_matrices(find_matrix(first), count);
      first += count;
    }
  }

  BX_INLINE const char* signs() const { return reinterpret_cast<const char*>(&args_.numbers[0]); }

  const KernelArgs& args_;
  const TriangleTiling& tiling_;
  Memory& memory_;
  Moves wide_, single_, mirror_;
  Block next_{};
  i64 fetched_;  // the next block's first row that has not been prefetched
};

}  // namespace bx::BX_TARGET

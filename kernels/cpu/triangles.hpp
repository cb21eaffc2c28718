// Packs, unpacks and mirrors triangles: see triangle_tiling.hpp. Each element is read once, and
// written to its own place and to its mirror image's while it is in the cache:
//
//     source --rows--> stage --+--rows----------------------> one triangle
//                              +--register tiles--> --rows--> the other
//
// The diagonal only shortens the rows that are copied, so tiles need no mask.
#pragma once

#include "cpu/runs.hpp"
#include "cpu/triangle_moves.hpp"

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
  static constexpr i64 kBlockSide = staged_triangle_side(Size);
  // A stage has room for a tile beyond the block, on each side.
  static constexpr i64 kPitch = (kBlockSide * Size + kLineBytes) | kLineBytes;
  static constexpr i64 kTurned = max<i64>(kLineBytes / Size, 16);  // columns at a time

  struct Memory {
    alignas(kLineBytes) char stage[max((kBlockSide + kLineBytes) * kPitch, kMostTriangleRunBytes)];
    char turned[kTurned * kPitch];
    MoveList<Size> list;
  };
  static_assert(sizeof(Memory) <= kThreadMemoryBytes);

  struct Block {
    char* out;  // its matrix
    const char* source;
    Range rows;
    Range cols;
  };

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
    for (i64 i = 0; i < count; ++i)
      store(to + i * to_step, load<ElementBits<Size>>(from + i * from_step));
  }

  [[gnu::noinline]] void copy_rows_of(const Block& block) const {
    const TriangleLayout out = tiling_.out, source = tiling_.source;
    for (i64 i = block.rows.begin; i < block.rows.end; ++i) {
      const Range run = tiling_.part_of_row(i, block.cols, tiling_.work.is_strict);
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
      const Range run = tiling_.part_of_row(i, block.cols, tiling_.work.is_strict);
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
    const Range run = tiling_.part_of_row(fetched_, next_.cols, 0);
    const char* const first = next_.source + tiling_.source.offset(fetched_++, run.begin);
    for (i64 at = 0; at < (run.end - run.begin) * Size + kLineBytes; at += kLineBytes)
      prefetch(first + at);
  }

  [[gnu::noinline]] void write(const Block& block, const TriangleLayout out, int strict) {
    constexpr i64 kLater = 4;
    if (out.runs_along_rows != 0) {
      for (i64 i = block.rows.begin; i < block.rows.end; ++i) {
        const Range run = tiling_.part_of_row(i, block.cols, strict);
        fetch_ahead(block.out + out.offset(i + kLater, run.begin), (run.end - run.begin) * Size);
        copy_run(block.out + out.offset(i, run.begin), out.col, staged(block, i, run.begin), Size,
                 run, tiling_.streams);
      }
      return;
    }
    for (i64 first = block.cols.begin; first < block.cols.end; first += kTurned) {
      const i64 end = min(first + kTurned, block.cols.end);
      const Range rows = tiling_.part_of_column(tiling_.is_upper ? end - 1 : first, block.rows, 0);
      turn_runs<Size, kStripTile<Size>>(
          {staged(block, rows.begin, first), kPitch}, {memory_.turned, kPitch},
          round_up(end - first, Tile::kRows), round_up(rows.end - rows.begin, Tile::kCols));
      for (i64 j = first; j < end; ++j) {
        const Range run = tiling_.part_of_column(j, block.rows, strict);
        fetch_ahead(block.out + out.offset(run.begin, j + kLater), (run.end - run.begin) * Size);
        copy_run(block.out + out.offset(run.begin, j), out.row,
                 memory_.turned + (j - first) * kPitch + (run.begin - rows.begin) * Size, Size, run,
                 tiling_.streams);
      }
    }
  }

  // Some matrices that are one block each, and follow each other along the batch's first axis.
  BX_INLINE void move_matrices(const Block& first, i64 count) {
    if (tiling_.method == TriangleMethod::listed)
      return memory_.list.move(first.out, first.source, count, tiling_.batch[0], signs());
    const i64* const stride = tiling_.batch[0].stride;
    next_ = {first.out, first.source, {0, tiling_.n}, {0, tiling_.n}};
    for (i64 i = 0; i < count; ++i) {
      const Block block = next_;
      next_.out += stride[kOut], next_.source += stride[kX];
      move_block(block);
    }
  }

  [[gnu::noinline]] void run_matrices(i64 first, i64 end) {
    const i64 inner = tiling_.batch[0].extent;
    if (tiling_.method == TriangleMethod::listed) memory_.list.make(tiling_, args_.terms == 0);
    while (first < end) {
      const i64 count = min(end - first, inner - first % inner);
      move_matrices(find_matrix(first), count);
      first += count;
    }
  }

  BX_INLINE const char* signs() const { return reinterpret_cast<const char*>(&args_.numbers[0]); }

  const KernelArgs& args_;
  const TriangleTiling& tiling_;
  Memory& memory_;
  Block next_{};
  i64 fetched_;  // the next block's first row that has not been prefetched
};

}  // namespace bx::BX_TARGET

// How the cpu family divides triangles. Rows follow the source, so the triangle may be the upper
// one here. triangles.hpp is the kernel.
#pragma once

#include "cpu/tiling.hpp"

namespace bx {

enum class TriangleMethod : int {
  rows,    // each is copied straight to the output
  staged,  // square blocks, whose rows are staged, and transposed from there
  listed,  // small matrices, by a list of their elements' offsets
};

constexpr i64 kMostListedSide = 63;
constexpr int kListedAtOnce = 4;
constexpr i64 kMostTriangleRunBytes = 64 * kKiB;

constexpr i64 staged_triangle_side(int size) { return size <= 4 ? 256 : size == 8 ? 128 : 96; }

struct TriangleTiling {
  Triangle work;
  TriangleMethod method;
  bool is_upper;
  bool streams;
  bool prefetches;
  TriangleLayout source;
  TriangleLayout out;
  i64 n;
  i64 block_rows;
  i64 block_cols;
  i64 down;    // blocks, in a whole matrix
  i64 across;  // the same
  i64 blocks;  // in all matrices, with those that are outside the triangle
  i64 tasks;
  int batch_rank;  // at least 1
  AxisOf<2> batch[kMaxRank];

  // What of it is in the triangle, and in `within`. If `strict` is 1, the diagonal is not.
  BX_INLINE Range part_of_row(i64 i, Range within, int strict) const {
    return part_from_diagonal(i, within, strict, is_upper);
  }
  BX_INLINE Range part_of_column(i64 j, Range within, int strict) const {
    return part_from_diagonal(j, within, strict, !is_upper);
  }

  BX_INLINE static Range part_from_diagonal(i64 at, Range within, int strict, bool goes_on) {
    const i64 begin = goes_on ? max(within.begin, at + strict) : within.begin;
    return {begin, max(begin, goes_on ? within.end : min(within.end, at + 1 - strict))};
  }
};

void make_triangle_tiling(const Plan& plan, const Processor& processor, int threads,
                          TriangleTiling& tiling);

}  // namespace bx

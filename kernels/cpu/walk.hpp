// The order in which a task visits its blocks: down a strip of the output, which is along the rows
// of a transposed input, then on to the next strip, then to the next matrices.
//
//         cols
//       +---+---+---+
//  rows | 0 | 3 | 6 |        A task of nine blocks.
//       | 1 | 4 | 7 |
//       | 2 | 5 | 8 |
//       +---+---+---+
#pragma once

#include "cpu/tiling.hpp"
#include "cpu/view.hpp"

namespace bx::BX_TARGET {

struct Block {
  Origins origins;
  i64 matrix;
  i64 row;
  i64 col;
  Extent extent;
  // Whether each row's part starts or ends at a line boundary inside the block, not at its edge.
  bool trim_front;
  bool trim_back;

  BX_INLINE bool is_empty() const { return extent.matrices == 0; }

  BX_INLINE Block mirrored() const {
    return {origins, matrix, col, row, extent.transposed(), false, false};
  }

  BX_INLINE View view(const Operand& operand, u64 origin) const {
    char* first =
        reinterpret_cast<char*>(origin + row * operand.row_stride + col * operand.col_stride);
    return {first, operand.batch_stride[0], operand.row_stride, operand.col_stride};
  }

  BX_INLINE View term(const KernelArgs& args, bool is_y) const {
    return is_y ? view(args.y, origins.y) : view(args.x, origins.x);
  }
};

struct Range {
  i64 begin;
  i64 end;
};

// The part of the problem that one task covers.
struct Task {
  Range matrices;
  Range rows;
  Range cols;

  BX_INLINE Task(const KernelArgs& args, const Tiling& tiling, i64 index) {
    rows = take_part(tiling.rows, args.rows, index);
    cols = take_part(tiling.cols, args.cols, index);
    matrices = take_part(tiling.matrices, args.matrices, index);
  }

 private:
  // Takes the fastest digit off a task's index. A small call has one task, and divides nothing.
  BX_INLINE static Range take_part(const Division& division, i64 extent, i64& index) {
    const i64 rest = index < division.tasks ? 0 : index / division.tasks;
    const i64 part = index - rest * division.tasks;
    index = rest;
    return {part * division.task, min(extent, (part + 1) * division.task)};
  }
};

class Walk {
 public:
  BX_INLINE Walk(const KernelArgs& args, const Tiling& tiling, const Task& task)
      : args_(args), tiling_(tiling), task_(task) {
    enter_matrix(task.matrices.begin);
  }

  // Returns an empty block after the last.
  Block next() {
    while (matrix_ < task_.matrices.end) {
      if (col_ >= task_.cols.end) {
        enter_matrix(matrix_ + matrices_);
      } else if (row_ >= task_.rows.end) {
        enter_strip(col_ + tiling_.cols.block);
      } else {
        const Extent extent{matrices_, min(tiling_.rows.block, task_.rows.end - row_),
                            min(tiling_.cols.block, task_.cols.end - col_)};
        Block block{origins_, matrix_, row_, col_, extent, false, false};
        row_ += tiling_.rows.block;
        if (tiling_.streams && extent.cols < args_.cols) trim(block);
        if (block.extent.cols > 0) return block;
      }
    }
    return {};
  }

 private:
  BX_INLINE void enter_matrix(i64 matrix) {
    matrix_ = matrix;
    if (matrix >= task_.matrices.end) return;
    origins_ = locate(args_, matrix);
    // A block's matrices are evenly spaced, so it ends where the fastest batch axis does.
    matrices_ = tiling_.matrices.block == 1
                    ? 1
                    : min(min(tiling_.matrices.block, task_.matrices.end - matrix),
                          args_.batch_extent[0] - matrix % args_.batch_extent[0]);
    enter_strip(task_.cols.begin);
  }

  BX_INLINE void enter_strip(i64 col) {
    col_ = col;
    row_ = tiling_.swaps ? max(task_.rows.begin, col) : task_.rows.begin;
  }

  // Only whole lines can be streamed, but each row meets the line boundaries at its own offset.
  // So the border between two strips moves right, row by row, to the next boundary, and the block
  // grows to hold every row's part. Rows that are a whole number of lines apart need no more room.
  //
  //        strip       border
  //     ...|  [==========|===]  |
  //        |[============|=]    |          [==] what the block writes in each row
  //        |    [========|=====]|
  BX_INLINE void trim(Block& block) const {
    const i64 bits = args_.out.row_stride | kLineBytes;
    const i64 spacing = bits & -bits;  // of the offsets that occur
    const i64 least = i64(-block.origins.out & u64(spacing - 1)) / args_.size;
    const i64 most = least + (kLineBytes - spacing) / args_.size;
    const i64 border = block.col + tiling_.cols.block;
    block.trim_front = block.col > 0;
    block.trim_back = border + most < args_.cols;
    const bool taken_by_previous = block.trim_front && block.col + most >= args_.cols;
    if (block.trim_front) block.col += least;
    block.extent.cols = taken_by_previous ? 0 : min(border + most, args_.cols) - block.col;
  }

  const KernelArgs& args_;
  const Tiling& tiling_;
  Task task_;
  Origins origins_{};
  i64 matrix_ = 0;
  i64 matrices_ = 0;
  i64 row_ = 0;
  i64 col_ = 0;
};

}  // namespace bx::BX_TARGET

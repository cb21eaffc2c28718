// What a GPU kernel is told: the plan's arguments, and how work-items are laid over them.
#pragma once

#include "plan/args.hpp"

namespace bx::gpu {

enum class Body : int {
  combine,    // out = alpha * x + beta * y
  swap,       // the same, where a term is the output's own transpose
  reduce,     // the Frobenius norm, or the largest magnitude
  line_sums,  // the 1 and infinity norms
};

// One compiled kernel. Shapes, strides, transposition and conjugation are run-time values.
struct Variant {
  Body body;
  Type type;
  int size;
  bool wide;  // an access moves kWideBytes, not one element

  constexpr bool operator==(const Variant&) const = default;
};

constexpr int kWideBytes = 16;
constexpr int kMaxSlotBits = 4;

// A position in a tile, or a size, in elements.
struct Point {
  int matrix;
  int row;
  int col;

  BX_INLINE Point operator+(Point b) const { return {matrix + b.matrix, row + b.row, col + b.col}; }
  BX_INLINE Point operator-(Point b) const { return {matrix - b.matrix, row - b.row, col - b.col}; }
  BX_INLINE int dot(Point b) const { return matrix * b.matrix + row * b.row + col * b.col; }
};

// From one of a work-item's accesses to its next.
struct Jump {
  i64 bytes;  // in the operand's memory
  int cells;  // in local memory
  Point by;
};

// How a work-group covers one operand's tile. The work-items form a box, in the operand's own
// memory order so that their accesses coalesce. Each makes 2^n accesses, its slots, and the box
// jumps from slot s - 1 to slot s by jump[the lowest set bit of s]. With 4 items on a 2 x 8 tile:
//
//     item    0 1 2 3   0 1 2 3        items   = {1, 1, 4}
//     row 0   slot 0    slot 1         jump[0] = {0, 0, 4}
//     row 1   slot 2    slot 3         jump[1] = {0, 1, -4}
//
// So a slot's address costs one addition, whatever the tile's shape.
struct Walk {
  Jump jump[kMaxSlotBits];
  Point items;
  int row_gap;  // between neighbouring items, in elements
  int col_gap;
  int transposed;  // consecutive items go down a column, so the tile must be turned before use
};

struct Params {
  KernelArgs args;
  Walk out;
  Walk x;
  Walk y;
  Point tile;  // several matrices only along the first batch axis
  Point cell;  // the strides of a tile in local memory, where accesses are single elements
  i64 tiles_down;
  i64 tiles_across;
  i64 tiles_deep;
  i64 depth;  // the extent of the first batch axis
  i64 jobs;   // the trip count of the grid's loop

  // Reductions only.
  i64 shares;        // jobs a matrix
  i64 parts;         // line_sums: jobs a line
  i64 dense_stride;  // if not 0, the matrices of x lie this far apart, whatever the batch axes
  u64 partials;      // where a job leaves its result, if shares > 1
  u64 tickets;       // a zeroed u32 a matrix, or 0 if another launch is to finish
};

static_assert(sizeof(Params) <= 1000, "OpenCL promises 1024 bytes of kernel arguments");

}  // namespace bx::gpu

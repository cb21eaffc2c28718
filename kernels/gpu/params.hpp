// What a GPU kernel is told: how blocks lie in the operands, and work-items in a block.
#pragma once

#include "plan/block_scale.hpp"
#include "plan/triangle.hpp"

namespace bx::gpu {

enum class Body : int {
  combine,     // out = alpha * x + beta * y
  convert,     // the same, where types or byte orders differ, or a scalar varies
  norm,        // a norm of that sum
  quantize,    // out = x / alpha
  dequantize,  // the way back
  triangle,    // packs, unpacks or mirrors one
};

// One compiled kernel. Shapes, strides, alignment and conjugation are run-time values.
struct Variant {
  Body body;
  Type type;
  int size;

  constexpr bool operator==(const Variant&) const = default;
};

constexpr bool has_scale_blocks(Variant variant) {
  return variant.body == Body::quantize || variant.body == Body::dequantize;
}

// Whether its operands may have smaller elements than Variant::size, of types chosen at run time.
constexpr bool has_mixed_sizes(Variant variant) {
  return variant.body == Body::convert || has_scale_blocks(variant);
}

constexpr int kPackBytes = 16;  // the widest access
constexpr int kMaxDigits = 40;
constexpr int kMaxFragmentBits = 4;

// What a record takes in a table in local memory.
template <class Record>
constexpr int kEntryBytes = (sizeof(Record) + kPackBytes - 1) / kPackBytes * kPackBytes;

// Blocks, runs and work-items are all numbered in mixed radix, and found by weighting the digits.
struct Digit {
  u32 count;
  u32 overhang;  // in the grid: how far the axis's last block falls short, as Coordinates
  i64 weight[kArrays];
};

// A range of Params::digits, fastest first.
struct Radix {
  int first;
  int end;
};

// Packed coordinates: a position in a block, along just the axes on which a block may overhang the
// array. Each has a field of bits with a spare one above it, so that one addition and one mask test
// them all.
using Coordinates = u32;

struct Field {
  int shift;
  u32 mask;  // 0 for an axis that has no field

  BX_INLINE int of(Coordinates coordinates) const { return int(coordinates >> shift & mask); }
};

// Offsets in local memory, one in each stage.
struct Offsets {
  int out;
  int x;
  int y;
  int alpha;
  int beta;

  BX_INLINE Offsets operator+(Offsets b) const {
    return {out + b.out, x + b.x, y + b.y, alpha + b.alpha, beta + b.beta};
  }
  BX_INLINE Offsets operator*(int n) const { return {out * n, x * n, y * n, alpha * n, beta * n}; }
};

// How one operand's part of a block is cut into runs, and those into accesses.
struct Stage {
  u64 address;     // of the operand's first element
  i64 step;        // from one access to the next in global memory; in local memory it is `unit`
  int unit;        // the bytes of an access
  int length;      // of a run, in bytes of local memory
  int runs;        // in a block
  int accesses;    // in a run
  u32 total;       // in all runs
  u32 per_access;  // (2^32 - 1) / accesses, to divide by
  Radix radix;     // numbers the runs; the weights are bytes, offsets and Coordinates
  int table;       // where in local memory the runs are listed
  int offset;      // where the block's first element goes, if its address is a multiple of `unit`
  int has_ends;    // whether any run starts or ends inside a pack
  int conjugate;
  Type type;
  int swapped;

  // A run starts at its lowest address, which is before its first element if an axis is reversed.
  i64 lead_bytes;
  int lead_local_bytes;

  // The slowest axis in a run is the only one along which it may overhang the array.
  Field cut;
  int cut_local_bytes;  // what each missing element takes off `length`
  i64 skip_bytes;       // and off the run's start, if that axis is reversed
};

// The stage of a scale, which holds its values for one block.
struct Scales {
  int count;  // of those values
  int offset;
  Radix grid;   // numbers the blocks; the first weight is bytes
  Radix radix;  // numbers the values; the weights are bytes, Coordinates and offsets of x
};

// The elements of x that share a derived scale: two axes, which a block has whole.
struct ScaleBlocks {
  int sides[2];
  int strides[2];
  int items[2];  // of a team, along each: powers of two
  int scratch;   // where in local memory sub-groups leave their results
  ScaleLimits limits;
};

// Which work-item computes which elements of a block. See fragments.hpp.
struct ThreadLayout {
  // Numbers the items, and then their rounds. The weights are offsets, with those of alpha and beta
  // 32 bits above those of x and y.
  Radix radix;
  int items;
  int rounds;
  int table;  // where in local memory the rounds are listed
  // If not 0, an element is a tile of words, or the two values of a byte, which lie this far apart.
  Offsets tile;
  Offsets jump[kMaxFragmentBits];
};

// One of the three axes of a norm's block.
struct Side {
  int box;    // elements
  int items;  // a power of two
  Field cut;
  Offsets strides;
};

// How work-items share a block that they reduce, and what becomes of the result. See norm.hpp.
struct ReductionParams {
  Side along;           // a fiber that is summed
  Side across;          // from fiber to fiber
  Side deep;            // from matrix to matrix
  Reduction reduction;  // fibers count as rows, so it is never column_sums
  int scratch;          // where in local memory sub-groups leave their results
  i64 strip_blocks;     // blocks along a fiber
  i64 strips;           // blocks across the fibers
  i64 parts;            // jobs a strip
  i64 strip_shares;     // strips that have jobs of their own
  i64 shares;           // jobs a matrix: parts * strip_shares
  i64 fibers;
  i64 out_stride;  // between the norms of a block's matrices
  u64 partials;    // where a job leaves its result, if shares > 1
  u64 tickets;     // a zeroed u32 a matrix, or 0 if another launch is to finish
};

// A job is one square block of each of some matrices. See triangles.hpp.
struct TriangleParams {
  Triangle work;
  TriangleLayout source;
  TriangleLayout target;
  i64 n;
  i64 matrices;
  int side_bits;   // of a block
  int depth;       // the matrices in a job
  int cells;       // where in local memory the blocks are
  int has_halves;  // elements are aligned only to half of their size
};

struct Params {
  Stage out;
  Stage x;
  Stage y;
  Scalar alpha;
  Scalar beta;
  Scales alphas;
  union {
    Scales betas;
    ScaleBlocks scale_blocks;
  };
  Scaling scaling;
  ScaleRule rule;
  int terms;
  int digit_count;
  int places;        // where in local memory the coming blocks are listed
  int mirrors;       // 1 if a term is the output's own transpose: a job is then a pair of blocks
  Radix grid;        // numbers the blocks; the weights are bytes
  Coordinates bias;  // makes a position beyond a whole block carry into its spare bit
  Coordinates spare_bits;
  i64 jobs;   // the trip count of the grid's loop
  u32 turns;  // the blocks that a group takes, and one more job for the first `busier` groups
  int busier;
  i64 side_blocks;  // with `mirrors`, the blocks along a side of the square

  // The matrices of a group are the grid's last axis, and the highest field of Coordinates.
  u64 members;  // 0, or their offsets in bytes: i64[][kArrays]
  int member_shift;
  int members_a_block;
  u32 last_member;

  union {
    ThreadLayout threads;
    ReductionParams reduction;
    TriangleParams triangle;
  };
  Digit digits[kMaxDigits];
};

static_assert(sizeof(Params) <= 2040, "Intel's GPUs take 2048 bytes of kernel arguments");

// What a conversion chooses at run time, and the bits that each takes in Launch::choices. NVRTC
// compiles a kernel for each such number that it meets, and so drops the other cases.
template <class MaybeConstParams, class Visit>
BX_INLINE void visit_choices(MaybeConstParams& p, Visit visit) {
  visit(p.out.type, kTypeBits);
  visit(p.x.type, kTypeBits);
  visit(p.y.type, kTypeBits);
  visit(p.out.swapped, 1);
  visit(p.x.swapped, 1);
  visit(p.y.swapped, 1);
  visit(p.terms, 2);
  visit(p.alpha.varies, 1);
  visit(p.beta.varies, 1);
  visit(p.scaling, 2);
  visit(p.rule, 3);
}

// Where one operand's part of one block is.
struct Window {
  u64 address;
  int offset;
  int length;  // of each run
};

// The rest of what is known about one block. It follows the block's three windows in local memory.
struct Place {
  Coordinates overhang;
  u32 first_member;
  u32 shifts;  // a byte an operand: how far its first element lies beyond Stage::offset
};

constexpr int kPlaceEntries = kArrays + 1;

// One run of a stage, relative to its Window.
struct Run {
  i64 bytes;
  int offset;
  Coordinates coordinates;
};

}  // namespace bx::gpu

// The GPU family's tile parameters. They come from reasoning about the hardware, not yet from
// measuring it: `python -m bench.cuda` sweeps them.
#pragma once

#include "gpu/params.hpp"

namespace bx::gpu {

// Upper bounds: a launch takes less where the matrix or the device is smaller.
struct Tuning {
  int group_size;
  int tile_rows;  // of a transposing tile, a power of two
  int tile_cols;
  int groups_per_unit;  // caps the grid, at several times what a compute unit can hold at once
};

struct TableRow {
  int size;       // of an element
  int slot_bits;  // a work-item has 2^slot_bits single elements in flight; compiled in
  Tuning tuning;
};

// A tile is 16 KB, so that a work-item has 64 bytes a term in flight, and each side is at least
// one 128-byte cache line. Bytes and half-words take exactly one line down: see Tiles::turn_wide.
// 24 groups a unit make whole waves, whether registers let it hold 1, 2, 3, 4, 6 or 8 at once.
// clang-format off
constexpr TableRow kTable[] = {
    // size  slot_bits  group_size  tile_rows  tile_cols  groups_per_unit
    {  1,    4,        {256,        128,       128,       24}},
    {  2,    4,        {256,         64,       128,       24}},
    {  4,    4,        {256,         64,        64,       24}},
    {  8,    3,        {256,         32,        64,       24}},
    { 16,    2,        {256,         32,        32,       24}},
};
// clang-format on

constexpr int kWideSlotBits = 2;    // four 16-byte accesses
constexpr int kMaxGroupSize = 256;  // launches on NVIDIA hardware at any register count

constexpr TableRow table_row(int size) {
  int row = 0;
  while (kTable[row].size != size) ++row;
  return kTable[row];
}

// Bodies other than `combine` keep more than the terms in registers, so they take fewer slots.
constexpr int slot_bits(Variant variant) {
  if (variant.wide) return kWideSlotBits;
  const int bits = table_row(variant.size).slot_bits;
  return variant.body == Body::combine || bits < kMaxSlotBits ? bits : bits - 1;
}

}  // namespace bx::gpu

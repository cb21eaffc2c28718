// How the cpu family divides `quantize` and `dequantize`. Numbers are the wide elements, and values
// the narrow ones. A block is a rectangle of whole scale blocks, whose rows run along the numbers.
// It is computed a strip of rows at a time. quantizer.hpp is the kernel.
#pragma once

#include "cpu/tiling.hpp"
#include "plan/block_scale.hpp"

namespace bx {

enum : int { kNumbers, kValues, kScales, kQuantizedOperands };

// A strip has about so many elements, which stay in the first-level cache, unless one row of scale
// blocks has more.
constexpr i64 kStripElements = 4096;
constexpr i64 kMostStripElements = 64 * kKiB;
constexpr i64 kMostBlockElements = 256 * kKiB;
constexpr i64 kMostBlockScales = 64 * kKiB;
constexpr i64 kMostBlockRows = 1024;

// A side of the matrices, and its blocks.
struct QuantizedAxis {
  i64 extent;
  i64 stride[kQuantizedOperands];  // to the next number, byte of values, and scale
  i64 shared;                      // elements that have one scale
  int packs;                       // 1 if two elements have one byte
  i64 side;                        // of a block
  i64 blocks;
};

struct QuantizedTiling {
  QuantizedAxis cols;
  QuantizedAxis rows;
  i64 strip_rows;
  bool turns;  // the values run along the rows, so blocks follow each other that way
  bool streams;
  ScaleLimits limits;
  i64 blocks;
  i64 tasks;
  int batch_rank;
  AxisOf<kQuantizedOperands> batch[kMaxRank];
};

// Returns false if scales are to be derived, and a strip can't hold a scale block.
bool make_quantized_tiling(const Plan& plan, const Processor& processor, int threads,
                           QuantizedTiling& tiling);

}  // namespace bx

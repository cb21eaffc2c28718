// How the cpu family divides a transpose that stays in the cache: into small blocks whose runs are
// whole lines in every operand. No line is needed twice, so runs that share cache sets can't push
// each other out. line_tiles.hpp is the kernel.
#pragma once

#include "cpu/tiling.hpp"

namespace bx {

// What is done between the loads and the stores.
enum class LineWork : int { moves, scales, adds };

// Each has a loop of its own, so they are few. A move depends on the size alone.
struct LineLoop {
  Type from;
  Type to;
  int size;  // of an element of the output
  LineWork work;

  constexpr bool operator==(const LineLoop&) const = default;
  constexpr int term_size() const { return from == Type::bits ? size : size_of(from); }

  constexpr bool is_double() const { return max(real_bytes(from), real_bytes(to)) == 8; }

  // Whether registers hold whole lines of the output, and can finish them by one multiplication.
  constexpr bool can_be_direct() const {
    return size >= 4 && from == to && parts_of(to) == 1 && work != LineWork::adds;
  }
};

constexpr LineLoop moving(int size) { return {Type::bits, Type::bits, size, LineWork::moves}; }
constexpr LineLoop scaling(Type from, Type to) { return {from, to, size_of(to), LineWork::scales}; }
constexpr LineLoop adding(Type type) { return {type, type, size_of(type), LineWork::adds}; }

// Each earns a tenth or more. Sums of halves and of complex numbers are bound by their arithmetic.
constexpr LineLoop kLineLoops[] = {
    moving(1),
    moving(2),
    moving(4),
    moving(8),
    moving(16),
    adding(Type::f32),
    adding(Type::f64),
    scaling(Type::f16, Type::f16),
    scaling(Type::bf16, Type::bf16),
    scaling(Type::f32, Type::f32),
    scaling(Type::f64, Type::f64),
    scaling(Type::c64, Type::c64),
    scaling(Type::c128, Type::c128),
    scaling(Type::f32, Type::f16),
    scaling(Type::f32, Type::bf16),
    scaling(Type::f32, Type::f64),
    scaling(Type::f16, Type::f32),
    scaling(Type::bf16, Type::f32),
    scaling(Type::f64, Type::f32),
    scaling(Type::u8, Type::f32),
};
constexpr int kLineLoopCount = sizeof kLineLoops / sizeof kLineLoops[0];

// A side of the matrices, and its blocks.
struct LineAxis : AxisOf<kArrays> {
  i64 lines;    // the whole ones in a run along it
  i64 blocks;   // which share those evenly
  int line;     // the elements in one
  bool aligns;  // all runs begin alike, so blocks begin where lines do

  // How much shorter the first block is, in the operand that runs along this side.
  BX_INLINE i64 lead(const char* first) const {
    return aligns ? i64(reinterpret_cast<u64>(first) % kLineBytes) * line / kLineBytes : 0;
  }

  BX_INLINE i64 start(i64 block, i64 lead) const {
    return block == 0        ? 0
           : block == blocks ? extent
                             : quotient(lines * block, blocks) * line - lead;
  }
};

struct LineTiling {
  int loop;          // of kLineLoops
  int turned;        // a term that is transposed
  bool turns_both;   // or else the other term, if there is one, has the output's order
  bool is_direct;    // tiles are stored straight to the output
  bool is_mirrored;  // the turned term is the output, so blocks go in pairs
  int pitch;         // of a turned block's rows
  int block_bytes;   // of them all
  LineAxis cols;     // along the output's runs
  LineAxis rows;     // along the turned term's
  i64 matrices;
  i64 tasks;
  i64 share;  // a task has a multiple of this many blocks
  int batch_rank;
  AxisOf<kArrays> batch[kMaxRank];
};

// Returns false if line tiles do not suit the plan.
bool make_line_tiling(const Plan& plan, const Processor& processor, int threads,
                      LineTiling& tiling);

}  // namespace bx

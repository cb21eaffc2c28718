#include "cpu/line_tiling.hpp"

#include <algorithm>
#include <cassert>

#include "cpu/blocks.hpp"
#include "cpu/route.hpp"
#include "plan/axes.hpp"

namespace bx {
namespace {

constexpr i64 kTasksPerThread = 4;

// Runs this far apart, or a multiple, have only two sets of the first-level cache between them.
constexpr i64 kAliasingPitch = 2048;

// In place, the square blocks that this kernel can hold have shorter runs than the others'.
constexpr i64 kMostMirroredBytes = 256 * kKiB;

// Or kLineLoopCount.
int find_loop(const KernelArgs& args) {
  const Element& out = args.operands[kOut].element;
  const Element& x = args.operands[kX].element;
  const Element& y = args.operands[kY].element;
  // A scalar in memory may vary, or turn out to be zero.
  const int scalars = args.operands[kAlpha].element.size | args.operands[kBeta].element.size;
  if (args.terms == 0 || (scalars | out.swapped | x.swapped | y.swapped) != 0)
    return kLineLoopCount;
  if (args.terms == 2 && (x.type != out.type || y.type != out.type)) return kLineLoopCount;
  const LineLoop wanted = args.type == Type::bits ? moving(args.size)
                          : args.terms == 2       ? adding(out.type)
                                                  : scaling(x.type, out.type);
  if (wanted.is_double() != (real_bytes(args.type) == 8)) return kLineLoopCount;
  return int(std::ranges::find(kLineLoops, wanted) - kLineLoops);
}

// The axis along which the turned terms run, or 0 unless each term runs along that or the output's.
int find_rows(const Plan& plan, LineTiling& tiling) {
  const int size = element_size(plan, kX);
  const auto is_turned = [&](int term) {
    return term <= plan.args.terms && plan.axes[0].stride[term] != size;
  };
  tiling.turned = is_turned(kX) ? kX : kY;
  tiling.turns_both = is_turned(kX) && is_turned(kY);
  if (plan.axes[0].stride[kOut] != plan.args.size || !is_turned(tiling.turned)) return 0;
  const int rows = max(fastest_axis(plan.axes, plan.rank, tiling.turned), 0);
  const i64* const strides = plan.axes[rows].stride;
  return strides[tiling.turned] == size && (!tiling.turns_both || strides[kY] == size) ? rows : 0;
}

bool exchanges_only(const Plan& plan, int rows) {
  for (int i = 0; i < plan.rank; ++i) {
    if (plan.mirror[i] != (i == 0 ? rows : i == rows ? 0 : i)) return false;
  }
  return true;
}

AxisOf<kArrays> of_arrays(const Axis& axis) {
  return {axis.extent, {axis.stride[kOut], axis.stride[kX], axis.stride[kY]}};
}

// A block has at least two lines, so that the first still has one.
LineAxis cut(const Axis& axis, int size, i64 pitch, i64 side) {
  const int line = int(quotient(kLineBytes, size));
  const i64 lines = quotient(axis.extent, line);
  const i64 goal = max<i64>(quotient(side, line), 2);
  const i64 blocks = std::clamp<i64>(quotient(lines + goal / 2, goal), 1, max<i64>(lines / 2, 1));
  return {of_arrays(axis), lines, blocks, line, pitch % kLineBytes == 0};
}

// The last block also has what the first lacks, and the end of a line.
i64 longest_side(const LineAxis& axis) {
  return min(axis.extent, (ceil_div(axis.lines, axis.blocks) + 2) * axis.line);
}

// A turned block is 16 to 32 KiB, and so stays in the first-level cache.
void cut_blocks(const Plan& plan, const Axis& rows, LineTiling& tiling) {
  const Axis& cols = plan.axes[0];
  const int size = element_size(plan, kX);
  const i64 width = plan.is_mirrored || size >= 8 ? 64 : 128;
  const i64 height = plan.is_mirrored ? width : quotient(size > 2 ? 256 : 128, size);
  tiling.cols = cut(cols, plan.args.size, rows.stride[kOut], width);
  tiling.rows = cut(rows, size, cols.stride[tiling.turned], height);
  tiling.pitch = int(round_up(longest_side(tiling.cols) * size, kLineBytes) | kLineBytes);
  tiling.block_bytes = int(tiling.pitch * longest_side(tiling.rows));
  assert(2 * tiling.block_bytes <= kThreadMemoryBytes);
}

// Tasks have whole rows of the output if there are enough, since rows may not end where lines do.
void share_out(int threads, LineTiling& tiling) {
  const i64 strips = tiling.matrices * tiling.rows.blocks;
  const i64 wanted = threads > 1 ? threads * kTasksPerThread : 1;
  tiling.share = strips >= wanted ? tiling.cols.blocks : 1;
  tiling.tasks = min(wanted, strips * tiling.cols.blocks);
}

}  // namespace

bool make_line_tiling(const Plan& plan, const Processor& processor, int threads,
                      LineTiling& tiling) {
  const KernelArgs& args = plan.args;
  if (plan.rank < 2 || plan.table_length > 0 || args.reduction != Reduction::none ||
      !processor.allows(Mechanism::line_tiles)) {
    return false;
  }
  const int down = find_rows(plan, tiling);
  const Axis &cols = plan.axes[0], &rows = plan.axes[down];
  const int size = element_size(plan, kX);
  // Small matrices in a batch are better off in blocks that hold many.
  const i64 least_bytes = plan.rank > 2 ? 4 * kLineBytes : kLineBytes;
  if (down == 0 || min(rows.extent * size, cols.extent * min(size, args.size)) < least_bytes ||
      !suits_whole_lines(plan, processor)) {
    return false;
  }
  tiling.loop = find_loop(args);
  if (tiling.loop == kLineLoopCount) return false;
  tiling.is_mirrored = plan.is_mirrored;
  if (plan.is_mirrored &&
      (output_bytes(plan) > kMostMirroredBytes || tiling.turns_both || !exchanges_only(plan, down)))
    return false;

  // Tiles of 8 bytes or more have no more runs than the cache has ways. Bytes and halves are bound
  // by their shuffles, unless their runs alias.
  const bool aliases =
      rows.stride[kOut] % kAliasingPitch == 0 || cols.stride[tiling.turned] % kAliasingPitch == 0;
  const LineLoop& loop = kLineLoops[tiling.loop];
  if (loop.work == LineWork::moves && size <= 2 && !aliases) return false;
  tiling.is_direct = loop.can_be_direct() && !plan.is_mirrored &&
                     args.operands[kX].conjugate == 0 && (size >= 8 || !aliases);

  cut_blocks(plan, rows, tiling);
  tiling.batch_rank = 0;
  tiling.matrices = 1;
  for (int i = 1; i < plan.rank; ++i) {
    if (i == down) continue;
    tiling.batch[tiling.batch_rank++] = of_arrays(plan.axes[i]);
    tiling.matrices *= plan.axes[i].extent;
  }
  share_out(threads, tiling);
  return true;
}

}  // namespace bx

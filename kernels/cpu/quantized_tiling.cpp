#include "cpu/quantized_tiling.hpp"

#include <algorithm>
#include <numeric>

#include "cpu/route.hpp"
#include "plan/types.hpp"

namespace bx {
namespace {

constexpr i64 kTasksPerThread = 4;
constexpr i64 kStripBytes = 128 * kKiB;  // two stay in the second-level cache
constexpr i64 kTurnedSide = 512;

using Loop = AxisOf<kQuantizedOperands>;

// Takes the plan's axes for the two sides, and leaves the rest as the batch.
class SideFinder {
 public:
  SideFinder(const Plan& plan, QuantizedTiling& tiling)
      : tiling_(tiling), derives_(plan.args.derives_scales()) {
    const int numbers = plan.args.numbers_operand(), values = plan.args.values_operand();
    tiling.batch_rank = 0;
    for (int i = int(has_pairs(plan)); i < plan.rank; ++i) {
      const i64* const stride = plan.axes[i].stride;
      tiling.batch[tiling.batch_rank++] = {plan.axes[i].extent,
                                           {stride[numbers], stride[values], stride[kAlpha]}};
    }
    if (has_pairs(plan)) add({2, {plan.axes[0].stride[numbers]}, 2, 1});
  }

  // A derived scale's axes must be among them. Then come those that make long runs.
  void find() {
    while (derives_ && take(kNumbers, [](const Loop& loop) { return loop.stride[kScales] == 0; })) {
    }
    for (const int operand : {kNumbers, kValues}) {
      take(operand, [&](const Loop& loop) {
        return std::all_of(sides_, sides_ + count_, [&](const QuantizedAxis& side) {
          return is_faster(loop.stride[operand], side.stride[operand]);
        });
      });
    }
    while (take(kNumbers, [](const Loop& /*loop*/) { return true; })) {
    }
    if (count_ == 2 && is_faster(sides_[1].stride[kNumbers], sides_[0].stride[kNumbers]))
      std::swap(sides_[0], sides_[1]);
    // Gathering long rows costs less than many that fill no vector.
    if (sides_[0].extent < min(kNarrowSide, sides_[1].extent)) std::swap(sides_[0], sides_[1]);
    tiling_.cols = sides_[0];
    tiling_.rows = sides_[1];
  }

 private:
  // Removes the batch's axis that passes the test, and is fastest in that operand.
  bool remove(int operand, auto test, Loop& removed) {
    Loop* const end = tiling_.batch + tiling_.batch_rank;
    Loop* best = nullptr;
    for (Loop* loop = tiling_.batch; loop != end; ++loop) {
      if (test(*loop) && (!best || is_faster(loop->stride[operand], best->stride[operand])))
        best = loop;
    }
    if (!best) return false;
    removed = *best;
    std::copy(best + 1, end, best);
    --tiling_.batch_rank;
    return true;
  }

  bool take(int operand, auto test) {
    Loop loop;
    if (count_ == 2 || !remove(operand, test, loop)) return false;
    const i64* const stride = loop.stride;
    add({loop.extent, {stride[0], stride[1], stride[2]}, stride[kScales] == 0 ? loop.extent : 1});
    return true;
  }

  // A side within one scale block takes in the axes that continue it, up to the one that steps from
  // scale to scale.
  void add(QuantizedAxis side) {
    const auto is_pair = [&] { return side.packs != 0 && side.extent == 2; };
    for (const bool shares : {true, true, false}) {
      const auto continues = [&](const Loop& loop) {
        return (loop.stride[kScales] == 0) == shares &&
               loop.stride[kNumbers] == side.extent * side.stride[kNumbers] &&
               (is_pair() ||
                loop.stride[kValues] == (side.extent >> side.packs) * side.stride[kValues]);
      };
      Loop loop;
      if (side.stride[kScales] != 0 || !remove(kValues, continues, loop)) continue;
      if (is_pair()) side.stride[kValues] = loop.stride[kValues];
      side.stride[kScales] = loop.stride[kScales];
      side.extent *= loop.extent;
      if (shares) side.shared = side.extent;
    }
    sides_[count_++] = side;
  }

  QuantizedTiling& tiling_;
  bool derives_;
  int count_ = 0;
  QuantizedAxis sides_[2]{{1, {}, 1}, {1, {}, 1}};
};

// Whether a strip has room for a row of scale blocks that is long enough for vectors.
bool holds_scale_blocks(const QuantizedAxis& cols, const QuantizedAxis& rows) {
  const i64 width = cols.shared > 1 ? cols.shared : min<i64>(cols.extent, 128);
  return rows.shared * max(width, kMostStripElements / kMostBlockRows) <= kMostStripElements;
}

// Leaves the side within one given scale block, which may then be cut anywhere.
void cut_within_scale_block(QuantizedAxis& side, i64 shared, QuantizedTiling& tiling) {
  if (side.shared <= shared) return;
  if (side.extent > side.shared) {
    tiling.batch[tiling.batch_rank++] = {
        side.extent / side.shared,
        {side.shared * side.stride[kNumbers], (side.shared >> side.packs) * side.stride[kValues],
         side.stride[kScales]}};
  }
  side.extent = side.shared;
  side.shared = shared;
  side.stride[kScales] = 0;
}

// Into even blocks of whole scale blocks, which have whole lines of values if they can.
void cut(QuantizedAxis& axis, i64 goal) {
  const i64 lines = std::lcm(axis.shared, kLineBytes << axis.packs);
  const i64 grain = lines <= goal ? lines : axis.shared;
  const i64 most = axis.extent <= goal ? axis.extent : max<i64>(goal / grain, 1) * grain;
  axis.side = min(round_up(ceil_div(axis.extent, ceil_div(axis.extent, most)), grain), axis.extent);
  axis.blocks = ceil_div(axis.extent, axis.side);
}

}  // namespace

bool make_quantized_tiling(const Plan& plan, const Processor& processor, int threads,
                           QuantizedTiling& tiling) {
  const KernelArgs& args = plan.args;
  QuantizedAxis &cols = tiling.cols, &rows = tiling.rows;
  SideFinder(plan, tiling).find();
  tiling.turns = is_faster(rows.stride[kValues], cols.stride[kValues]);
  const i64 widest = tiling.turns ? kTurnedSide : kStripElements;
  if (args.derives_scales()) {
    if (!holds_scale_blocks(cols, rows)) return false;
  } else {
    if (rows.shared > 256) cut_within_scale_block(rows, 32, tiling);
    cut_within_scale_block(cols, min(widest, kMostStripElements / rows.shared) & -2, tiling);
  }

  const i64 size = args.operands[args.numbers_operand()].element.size;
  cut(cols, std::clamp(kStripBytes / size / rows.shared, kLineBytes, widest) & -2);
  const i64 width = max(cols.side, kLineBytes);
  tiling.strip_rows = max<i64>(kStripElements / (width * rows.shared), 1) * rows.shared;
  const i64 most_rows = min(kMostBlockElements / width,
                            kMostBlockScales / ceil_div(cols.side, cols.shared) * rows.shared);
  cut(rows, tiling.turns ? min(kTurnedSide, most_rows) : tiling.strip_rows);

  tiling.streams =
      processor.prefers_cached_stores == 0 && fills_cache(plan.elements, size + 1, processor);
  tiling.limits = scale_limits(args);
  tiling.blocks = cols.blocks * rows.blocks;
  for (int i = 0; i < tiling.batch_rank; ++i) tiling.blocks *= tiling.batch[i].extent;
  tiling.tasks = threads > 1 ? min(threads * kTasksPerThread, tiling.blocks) : 1;
  return true;
}

}  // namespace bx

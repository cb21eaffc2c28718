#include "cpu/tiling.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <span>

#include "cpu/copy_plan.hpp"
#include "plan/axes.hpp"
#include "plan/box.hpp"

namespace bx {
namespace {

constexpr i64 kKiB = 1024;

// Where runs are long anyway, a stage this small never leaves the first-level cache.
constexpr i64 kSmallStageBytes = 4 * kKiB;

// A streamed run of a page repays its start and its end. The hardware's prefetcher takes several
// pages to reach its full speed.
constexpr i64 kLongRunBytes = 4 * kKiB;
constexpr i64 kLinearRunBytes = 32 * kKiB;

constexpr i64 kSmallBytes = 1 << 20;       // about a second-level cache
constexpr i64 kPrefetchedBytes = 4 << 20;  // a shared last-level cache seldom keeps so much
constexpr i64 kTaskBytes = 32 << 20;  // each task leaves partial lines at both ends of its runs
constexpr int kFewThreads = 4;        // so few can't saturate memory
constexpr i64 kTasksPerThread = 4;
constexpr i64 kReductionTasks = 256;
constexpr i64 kLeastReductionTaskBytes = 512 * kKiB;

class Tiler {
 public:
  Tiler(const Plan& plan, const Processor& processor, Tiling& tiling)
      : plan_(plan),
        args_(plan.args),
        processor_(processor),
        bytes_(output_bytes(plan)),
        tiling_(tiling) {
    std::fill_n(tiling.supply, kOperands, Supply::absent);
    tiling.is_mirrored = plan.is_mirrored;
    tiling.has_table = plan.table_length > 0;
    tiling.band_axis = -1;
    tiling.band_blocks = 1;
    tiling.shift = 0;
  }

  void tile_assignment(int threads) {
    const bool prefers_cached = processor_.prefers_cached_stores != 0 && threads <= kFewThreads;
    // Long runs on both sides gain from the last-level cache for as long as they fit it.
    const bool is_large = bytes_ >= processor_.streaming_bytes / max(plan_.join_parts, 1) &&
                          (fills_cache(plan_, processor_) || !is_compact());
    choose_route(is_large, prefers_cached);
    int sides[kMaxRank];
    choose_box(plan_.axes, plan_.rank, box_goal(threads), sides);
    set_sides(sides);
    if (tiling_.output == Output::streamed) end_blocks_at_lines();
    // Half of a mirrored walk's blocks are skipped, and not evenly.
    const i64 tasks = threads * kTasksPerThread * (plan_.is_mirrored ? 4 : 1);
    if (tiling_.output != Output::direct) shape_bands(4 * tasks);

    tiling_.matrices = tiling_.matrices_per_task = 1;
    tiling_.bands = count_bands(plan_.rank) * max<i64>(plan_.table_length, 1);
    tiling_.tasks_per_matrix =
        threads > 1 ? min(round_up(ceil_div(bytes_, kTaskBytes), tasks), tiling_.bands) : 1;
    plan_copies(args_, processor_, quotient(plan_.elements, tiling_.tasks_per_matrix), tiling_);
  }

  void tile_reduction() {
    tiling_.axes[2] = {{1}, 1, 1, 1};  // in case there is no batch
    const i64 cols = plan_.axes[0].extent;
    const i64 rows = plan_.axes[1].extent;
    tiling_.output = Output::reduced;
    for (int o = kX; o <= args_.terms; ++o) {
      const bool is_contiguous = cols == 1 || plan_.axes[0].stride[o] == args_.size;
      tiling_.supply[o] = is_contiguous ? Supply::unstaged : Supply::staged;
    }
    // Bands, and so the order of the sums, follow a staged term's prefetches: those must not depend
    // on the processor.
    plan_prefetches(bytes_ >= (has_staged_term() ? kPrefetchedBytes : processor_.streaming_bytes),
                    false);
    const i64 volume =
        (kBlockBytes >> int(tiling_.is_staged(kX)) >> int(tiling_.is_staged(kY))) / args_.size;
    const i64 square = i64(1) << std::bit_width(u64(volume) - 1) / 2;
    i64 widest = has_staged_term() ? max(square, volume / rows) : volume;
    if (args_.reduction == Reduction::column_sums) widest = min(widest, kReducedRun);
    int sides[kMaxRank];
    std::fill_n(sides, plan_.rank, 1);
    sides[0] = int(min(cols, widest));
    sides[1] = int(min(rows, min(volume / sides[0], kReducedRun)));
    if (plan_.rank > 2 && sides[0] == cols && sides[1] == rows && !plan_.is_mirrored) {
      sides[2] = int(min(plan_.axes[2].extent, volume / (cols * rows)));
    }
    set_sides(sides);
    if (plan_.grid_reduction) shape_bands(kReductionTasks);

    tiling_.matrices = count_from(plan_, 3) * blocks_along(2);
    tiling_.bands = count_bands(2);
    const i64 task_bytes = max(bytes_ / kReductionTasks, kLeastReductionTaskBytes);
    const i64 matrix_bytes = bytes_ / tiling_.matrices;
    tiling_.tasks_per_matrix = std::clamp<i64>(matrix_bytes / task_bytes, 1, tiling_.bands);
    // A strip is one block's worth of the rows or columns that are summed. With several strips of
    // several blocks, each task takes one whole strip.
    const int lines = summed_axis(args_);
    const i64 strips = blocks_along(lines);
    if (!plan_.grid_reduction && strips > 1 && tiling_.bands > strips) {
      tiling_.tasks_per_matrix = strips;
      if (lines == 0) std::swap(tiling_.cut_axes[0], tiling_.cut_axes[1]);
    }
    tiling_.matrices_per_task =
        tiling_.tasks_per_matrix > 1 ? 1 : ceil_div(task_bytes, matrix_bytes);
    plan_copies(args_, processor_, min(task_bytes, bytes_) / args_.size, tiling_);
  }

 private:
  std::span<const Axis> axes() const { return {plan_.axes, size_t(plan_.rank)}; }
  int size_of(int operand) const { return args_.operands[operand].element.size; }
  bool has_staged_term() const { return tiling_.is_staged(kX) || tiling_.is_staged(kY); }
  int first_staged_term() const { return tiling_.is_staged(kX) ? kX : kY; }
  bool has_runs(int term) const { return tiling_.supply[term] >= Supply::unstaged; }
  int prefetched_operands() const { return std::popcount(tiling_.prefetched); }
  bool only_moves_bits() const {
    return args_.type == Type::bits && args_.operands[kX].conjugate == 0;
  }

  // In bytes: the output's run, while `operand` moves by `step` an element.
  i64 common_run(int operand, i64 step) const {
    i64 length = 1;
    for (const Axis& axis : axes()) {
      if (axis.stride[kOut] != length * args_.size || axis.stride[operand] != length * step) break;
      length *= axis.extent;
    }
    return length * args_.size;
  }

  // The bitwise or of the output's strides, from that axis on.
  u64 stride_bits(int first) const {
    u64 bits = plan_.table_offset_bits;
    for (const Axis& axis : axes().subspan(first)) bits |= axis.stride[kOut];
    return bits;
  }

  // Rows of the output that share cache sets push each other out before their lines are complete.
  bool rows_alias_cache_sets() const {
    return (bytes_ > kSmallBytes || args_.size < 4) &&
           std::ranges::any_of(axes(), [&](const Axis& axis) {
             return magnitude(axis.stride[kX]) == args_.size &&
                    aliases_cache_sets(axis.stride[kOut], axis.extent);
           });
  }

  // Whether a block can have long runs in the output and in x at once, as with narrow matrices.
  bool is_compact() const {
    const int size = max(args_.size, size_of(kX));
    return shortest_run(plan_.axes, plan_.rank, /*operands=*/2, kBlockBytes / 2 / size) * size >=
           kKiB;
  }

  // A loop takes its constants in the compute type, and its first term always varies. So y can be a
  // constant only if beta does not vary, and alpha can't turn out to be zero.
  bool may_be_constant(int input) const {
    if (input != kY) return input != kX;
    const Element& y = args_.operands[kY].element;
    return y.type == args_.type && y.size >= 4 && y.swapped == 0 && args_.varies[1] == 0 &&
           (args_.varies[0] != 0 || size_of(kAlpha) == 0);
  }

  // Even an input with the output's order is staged if its runs are short, to make long ones. A
  // streamed run costs more to start and to end, and most where its loads wait for memory.
  Supply supply_of(int input, i64 out_run, bool streams) const {
    const auto differs = [&](const Axis& axis) { return axis.stride[input] != axis.stride[kOut]; };
    if (plan_.is_mirrored && input < kArrays && std::ranges::any_of(axes(), differs)) {
      return Supply::staged;
    }
    const auto reaches = [&](i64 step, i64 bytes) {
      return common_run(input, step) >= min(out_run, bytes);
    };
    if (reaches(size_of(input), streams ? kLongRunBytes : 256)) return Supply::unstaged;
    const bool is_constant = may_be_constant(input) && reaches(0, streams ? 512 : 256);
    return is_constant && processor_.allows(Mechanism::constants) ? Supply::constant
                                                                  : Supply::staged;
  }

  void choose_route(bool is_large, bool prefers_cached) {
    const i64 out_run = common_run(kOut, args_.size);
    const bool scatters = out_run < min(kLineBytes, bytes_);
    const bool exceeds_cache = is_large || (prefers_cached && bytes_ > kSmallBytes);
    const bool stores_compactly = exceeds_cache && prefers_cached && !plan_.is_mirrored &&
                                  (only_moves_bits() || args_.converts != 0) && is_compact();
    // A line that was just read is in the cache already, so streaming it would save nothing. A
    // table's matrices may be written over themselves, unless they are a join's pieces.
    const bool reads_out =
        plan_.writes_over_a_term || (plan_.table_length > 0 && plan_.join_parts == 0);
    // A line may end inside a complex number, which needs only its parts' alignment.
    const bool splits_elements = (args_.operands[kOut].address | stride_bits(0)) % args_.size != 0;
    const bool streams = is_large && !stores_compactly && out_run >= 8 * kLineBytes && !reads_out &&
                         !plan_.stays_cached && !splits_elements;
    for (int o = kX; o < kOperands; ++o) {
      if (o < kArrays ? o > args_.terms : args_.varies[o - kAlpha] == 0) continue;
      tiling_.supply[o] = scatters ? Supply::staged : supply_of(o, out_run, streams);
    }
    // A direct copy's arithmetic is a second pass, so the output must still be in the cache.
    const bool may_copy_directly = !exceeds_cache &&
                                   (only_moves_bits() || (bytes_ <= kSmallBytes && !scatters)) &&
                                   !rows_alias_cache_sets();
    const bool is_direct = args_.terms == 1 && args_.converts == 0 && tiling_.is_staged(kX) &&
                           !plan_.is_mirrored && (may_copy_directly || stores_compactly) &&
                           processor_.allows(Mechanism::direct);

    if (is_direct) {
      tiling_.output = Output::direct;
    } else if (scatters) {
      tiling_.output = Output::scattered;
      if (!is_plain_move(args_)) tiling_.supply[kOut] = Supply::staged;
    } else {
      tiling_.output = streams ? Output::streamed : Output::cached;
    }
    // A swap of one term reads the output's own lines as the mirror image's.
    const bool is_swap = plan_.is_mirrored && args_.terms == 1;
    // Up to the streaming size, the hardware keeps up with a compact block's long runs.
    const bool waits_for_memory = has_staged_term() && bytes_ >= kPrefetchedBytes &&
                                  (bytes_ >= processor_.streaming_bytes || !is_compact());
    plan_prefetches(is_large || stores_compactly || waits_for_memory,
                    is_swap || scatters || is_direct || (!streams && !reads_out));
  }

  // The hardware follows a few long runs better by itself, unless the loads pause, as they do while
  // a batch is reduced.
  void plan_prefetches(bool is_worthwhile, bool reads_out_lines) {
    const bool pauses = tiling_.output == Output::reduced || args_.derives_scales();
    const bool is_linear = !has_staged_term() && !pauses && longest_run() >= kLinearRunBytes;
    tiling_.prefetched = int(reads_out_lines) << (kOfNextBlock + kOut);
    for (const int term : {kX, kY}) {
      // An unstaged term is read only after the other is staged, which is time enough to fetch it.
      const bool is_read_late = has_staged_term() && !tiling_.is_staged(term) && !plan_.is_mirrored;
      tiling_.prefetched |= int(has_runs(term) && !is_linear)
                            << (term + (is_read_late ? 0 : kOfNextBlock));
    }
    if (!is_worthwhile) tiling_.prefetched = 0;
  }

  // In elements: what fits the cache, and the stages' memory too.
  i64 block_volume() const {
    const int blocks = tiling_.prefetched != 0 ? 2 : 1;  // in the cache at once
    const bool caches_output = tiling_.output != Output::streamed && !plan_.writes_over_a_term;
    int cached_size = caches_output ? blocks * args_.size : 0;
    int staged_size = 1;
    for (int o = 0; o < kOperands; ++o) {
      const int size = tiling_.is_staged(o) && tiling_.output != Output::direct ? size_of(o) : 0;
      staged_size += size;
      if (o < kArrays) cached_size += size + (o != kOut && has_runs(o) ? blocks * size_of(o) : 0);
    }
    const i64 cached = kBlockBytes * (blocks + 1) / max(cached_size, 1);
    return min(cached, kStageBytes / 2 / staged_size) >> int(plan_.is_mirrored);
  }

  // The runs that a block aims for in its terms. In the cache, a lone staged term has short ones,
  // so that the output's can be long, and most of all where a second term follows the output.
  i64 term_run_bytes() const {
    if (tiling_.prefetched != 0 || plan_.is_mirrored) return kRunBytes;
    if (args_.terms == 1) return kRunBytes / 2;
    return tiling_.is_staged(kX) != tiling_.is_staged(kY) ? kRunBytes / 4 : kRunBytes;
  }

  BoxGoal box_goal(int threads) const {
    i64 volume = block_volume();
    if (threads > 1) volume = min(volume, ceil_div(plan_.elements, threads * kTasksPerThread));
    volume = max(volume, group_elements(plan_));
    const auto run = [&](int o) { return has_runs(o) ? term_run_bytes() / size_of(o) : 0; };
    const bool has_stage = has_staged_term() && tiling_.output != Output::direct;
    // A transposed term needs runs over twice as long as streamed writes do.
    const bool only_streams = tiling_.output == Output::streamed && args_.terms == 1 && has_stage;
    return {{(only_streams ? kRunBytes * 7 / 16 : kRunBytes) / args_.size, run(kX), run(kY)},
            volume,
            int(kLineBytes / args_.size),
            has_stage ? kSmallStageBytes / size_of(first_staged_term()) : volume,
            group_axes(plan_)};
  }

  void set_sides(const int* sides) {
    tiling_.block_rank = tiling_.cut_rank = 0;
    for (int i = 0; i < plan_.rank; ++i) {
      const Axis& axis = plan_.axes[i];
      const int side = plan_.is_mirrored ? min(sides[i], sides[plan_.mirror[i]]) : sides[i];
      const bool is_cut = side < axis.extent;
      tiling_.axes[i] = {axis, side, is_cut ? int((axis.extent - 1) % side + 1) : side, 1};
      if (side > 1) tiling_.block_axes[tiling_.block_rank++] = u8(i);
      if (is_cut) tiling_.cut_axes[tiling_.cut_rank++] = u8(i);
      if (plan_.is_mirrored) tiling_.mirror[i] = plan_.mirror[i];
    }
    lay_out_stages(count_runs());
    weigh_work();
  }

  // A large stage is filled through the first-level cache's miss buffers, which prefetches need
  // too. So most prefetches wait until the block is written.
  void weigh_work() {
    const bool writes_runs = tiling_.output == Output::cached || tiling_.output == Output::streamed;
    tiling_.write_weight = writes_runs && tiling_.stage_bytes > kBlockBytes / 2 ? 4 : 1;
    tiling_.block_work = written_bytes_ * tiling_.write_weight + staged_bytes_;
  }

  // In bytes of the output: the runs that it shares with every input that is not staged.
  i64 longest_run() const {
    if (tiling_.output == Output::reduced) return plan_.axes[0].extent * args_.size;
    i64 longest = common_run(kOut, args_.size);
    for (int o = kX; o < kOperands; ++o) {
      if (tiling_.supply[o] == Supply::unstaged) longest = min(longest, common_run(o, size_of(o)));
      if (tiling_.supply[o] == Supply::constant) longest = min(longest, common_run(o, 0));
    }
    return longest;
  }

  // Returns how many of the block's first axes form one run.
  int count_runs() {
    const i64 longest = longest_run();
    int run_rank = 0;
    int bytes = args_.size;
    for (const int i : std::span(tiling_.block_axes, tiling_.block_rank)) {
      const TiledAxis& axis = tiling_.axes[i];
      const bool goes_on =
          run_rank == 0 || (runs_ == 1 && bytes < longest && axis.stride[kOut] == bytes);
      run_rank += int(goes_on);
      runs_ *= goes_on ? 1 : axis.side;
      bytes *= axis.side;
    }
    written_bytes_ = bytes;
    return run_rank;
  }

  void lay_out_stages(int run_rank) {
    tiling_.stage_bytes = 0;
    if (tiling_.output == Output::direct) return;
    for (int o = 0; o < kOperands; ++o) {
      if (!tiling_.has_copy(o)) continue;
      // A stage is dense, but for a line between runs that would share cache sets. Runs along
      // which an operand is broadcast share one copy.
      int bytes = size_of(o);
      for (int i = 0; i < tiling_.block_rank; ++i) {
        const TiledAxis& axis = tiling_.axes[tiling_.block_axes[i]];
        const bool is_shared =
            i >= run_rank && axis.stride[o] == 0 && tiling_.output != Output::scattered;
        if (i >= run_rank && bytes % kKiB == 0 && !is_shared) bytes += kLineBytes;
        tiling_.stage_strides[o][i] = is_shared ? 0 : bytes;
        if (!is_shared) bytes *= axis.side;
      }
      tiling_.stage_offsets[o] = tiling_.stage_bytes;
      if (!tiling_.is_staged(o)) continue;
      tiling_.stage_bytes += int(round_up(bytes, kLineBytes));
      if (o < kArrays) staged_bytes_ += bytes;
    }
    assert(tiling_.stage_bytes << int(plan_.is_mirrored) <= kStageBytes);
  }

  i64 blocks_along(int axis) const {
    return ceil_div(tiling_.axes[axis].extent + tiling_.shift_of(axis), tiling_.axes[axis].side);
  }

  // If all rows start at one offset in a line, the first block is shortened, so that the rest are
  // aligned and need no carry.
  void end_blocks_at_lines() {
    TiledAxis& first = tiling_.axes[0];
    if ((stride_bits(1) | first.side * args_.size) % kLineBytes != 0 || blocks_along(0) < 4 ||
        first.extent * args_.size < 2 * kRunBytes || !processor_.allows(Mechanism::shift)) {
      return;
    }
    tiling_.shift = short(args_.operands[kOut].address % kLineBytes / args_.size);
    first.last_side = int((first.extent + tiling_.shift - 1) % first.side + 1);
  }

  // A band follows the first staged term for as many runs as the carry has slots. If several
  // operands are read, it is shorter, so that their pages stay within the TLB's reach.
  void shape_bands(i64 least_bands) {
    if (!has_staged_term() || tiling_.prefetched == 0 || !processor_.allows(Mechanism::bands))
      return;
    const std::span cuts(tiling_.cut_axes, tiling_.cut_rank);
    const auto stride = [&](u8 axis) { return plan_.axes[axis].stride[first_staged_term()]; };
    const auto cut =
        std::ranges::min_element(cuts, [&](u8 a, u8 b) { return is_faster(stride(a), stride(b)); });
    if (cut == cuts.begin() || (tiling_.output == Output::reduced && *cut > 1)) return;
    i64 all_blocks = 1;
    for (const int axis : cuts) all_blocks *= blocks_along(axis);
    const i64 most = min(kCarrySlots / prefetched_operands() / runs_, all_blocks / least_bands);
    const i64 blocks = blocks_along(*cut);
    tiling_.band_axis = *cut;
    tiling_.band_blocks = short(ceil_div(blocks, ceil_div(blocks, max<i64>(most, 1))));
  }

  // Returns how many the first `rank` axes have together.
  i64 count_bands(int rank) {
    i64 bands = 1;
    for (const int i : std::span(tiling_.cut_axes, tiling_.cut_rank)) {
      TiledAxis& axis = tiling_.axes[i];
      axis.bands = ceil_div(blocks_along(i), i == tiling_.band_axis ? tiling_.band_blocks : 1);
      if (i < rank) bands *= axis.bands;
    }
    return bands;
  }

  const Plan& plan_;
  const KernelArgs& args_;
  const Processor& processor_;
  i64 bytes_;
  // In a whole block:
  i64 runs_ = 1;  // of the output
  int written_bytes_ = 0;
  int staged_bytes_ = 0;  // of the terms
  Tiling& tiling_;
};

}  // namespace

bool fills_cache(const Plan& plan, const Processor& processor) {
  i64 sizes = 0;
  for (int o = 0; o <= plan.args.terms; ++o) sizes += plan.args.operands[o].element.size;
  return plan.elements >= processor.streaming_bytes / (2 * sizes * max(plan.join_parts, 1)) * 5;
}

bool block_holds_groups(const Plan& plan) {
  constexpr i64 kMostElements = 64 * kKiB;
  // Where x runs across the groups, as with a scale for each column, a block needs many of them.
  constexpr i64 kGroupsAcross = 128;
  const int fastest = fastest_axis(plan.axes, plan.rank, kX);
  const bool runs_across = fastest >= 0 && (group_axes(plan) >> fastest & 1) == 0;
  const i64 groups = runs_across ? min(plan.axes[fastest].extent, kGroupsAcross) : 1;
  return group_elements(plan) * groups <= kMostElements;
}

void make_tiling(const Plan& plan, const Processor& processor, int threads, Tiling& tiling) {
  Tiler tiler(plan, processor, tiling);
  plan.args.reduction == Reduction::none ? tiler.tile_assignment(threads) : tiler.tile_reduction();
}

}  // namespace bx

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

// The lengths of run that a block aims for, and the most that it may hold. All count bytes.
struct BlockGoal {
  i64 out_run;
  i64 term_run;
  i64 volume;
};

// Memory reads need longer runs than streamed writes do. A stage fills half a second-level cache.
constexpr BlockGoal kStreamed{512, 2 * kKiB, 256 * kKiB};
// A conversion spends more on starting a run.
constexpr BlockGoal kConverted{kKiB, 2 * kKiB, 256 * kKiB};
// The output's runs are read too, in a term or for their lines.
constexpr BlockGoal kReadBothWays{kKiB, 2 * kKiB, 128 * kKiB};
constexpr BlockGoal kThreeWays{kKiB, kKiB, 256 * kKiB};
constexpr BlockGoal kMirrored{512, 512, 64 * kKiB};
constexpr BlockGoal kInCache{2 * kKiB, kKiB, 128 * kKiB};
// The output's lines that one column of register tiles begins stay in the first-level cache for
// the next.
constexpr BlockGoal kDirect{4 * kKiB, 256, 256 * kKiB};
// Both sides come from memory, in a few long runs.
constexpr BlockGoal kCompact{4 * kKiB, 4 * kKiB, 64 * kKiB};
constexpr i64 kReducedBytes = 128 * kKiB;
// Where runs are long anyway, a stage this small never leaves the first-level cache.
constexpr i64 kSmallStageBytes = 4 * kKiB;
// A run this long ends where the next can share its staged scales.
constexpr i64 kSharedRunBytes = 2 * kKiB;
// The stages' elements. The rest of kStageBytes is for the gaps between their rows.
constexpr i64 kStagedBytes = 512 * kKiB;

constexpr i64 kSmallBytes = 1 << 20;  // about a second-level cache
constexpr i64 kTaskBytes = 32 << 20;  // each task leaves partial lines at both ends of its runs
constexpr int kFewThreads = 4;        // so few can't saturate memory
constexpr i64 kTasksPerThread = 4;
constexpr i64 kReductionTasks = 256;
constexpr i64 kLeastReductionTaskBytes = 512 * kKiB;

i64 elements_in(i64 bytes, int size) { return max<i64>(bytes >> std::countr_zero(u32(size)), 1); }

// In elements, in the best block of that volume for the first few operands.
i64 shortest_run(const Plan& plan, i64 volume, int operands) {
  int sides[kMaxRank];
  choose_box(plan.axes, plan.rank, {{1, 1, operands > kY}, volume, 1}, sides);
  i64 shortest = volume;
  for (int o = 0; o < operands; ++o)
    shortest = min(shortest, run_length(plan.axes, plan.rank, sides, o));
  return shortest;
}

class Tiler {
 public:
  Tiler(const Plan& plan, const Processor& processor, Tiling& tiling)
      : plan_(plan),
        args_(plan.args),
        processor_(processor),
        bytes_(output_bytes(plan)),
        tiling_(tiling) {
    for (int o = 0; o < kOperands; ++o) {
      const bool is_input =
          o >= kAlpha ? args_.varies[o - kAlpha] != 0 : o >= kX && o <= args_.terms;
      tiling.supply[o] = is_input ? Supply::unstaged : Supply::absent;
      if (o <= args_.terms) widest_size_ = max(widest_size_, size_of(o));
    }
    tiling.prefetches_out = tiling.prefetches_while_writing = tiling.carries = false;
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
    lay_out_stages();
    if (tiling_.output == Output::streamed) end_blocks_at_lines();
    // Half of a mirrored walk's blocks are skipped, and not evenly.
    const i64 tasks = threads * kTasksPerThread * (plan_.is_mirrored ? 4 : 1);
    if (tiling_.prefetches && tiling_.output != Output::direct) shape_bands(4 * tasks);

    tiling_.matrices = tiling_.matrices_per_task = 1;
    tiling_.bands = count_bands(plan_.rank) * max<i64>(plan_.table_length, 1);
    share_bands(threads > 1 ? round_up(ceil_div(bytes_, kTaskBytes), tasks) : 1);
    plan_copies(args_, processor_, quotient(plan_.elements, tiling_.tasks_per_matrix), tiling_);
  }

  void tile_reduction() {
    tiling_.axes[2].side = tiling_.axes[2].last_side = 1;
    const i64 cols = plan_.axes[0].extent;
    const i64 rows = plan_.axes[1].extent;
    tiling_.output = Output::reduced;
    tiling_.prefetches = bytes_ >= kLeastReductionTaskBytes;
    for (int o = kX; o <= args_.terms; ++o) {
      if (cols > 1 && plan_.axes[0].stride[o] != args_.size) tiling_.supply[o] = Supply::staged;
    }
    const i64 volume = kReducedBytes / args_.size;
    const i64 square = i64(1) << std::bit_width(u64(volume) - 1) / 2;
    i64 widest = staged_terms() > 0 ? max(square, volume / rows) : volume;
    if (args_.reduction == Reduction::column_sums) widest = min(widest, kReducedRun);
    int sides[kMaxRank];
    std::fill_n(sides, plan_.rank, 1);
    sides[0] = int(min(cols, widest));
    sides[1] = int(min(rows, min(volume / sides[0], kReducedRun)));
    if (plan_.rank > 2 && sides[0] == cols && sides[1] == rows && !plan_.is_mirrored) {
      sides[2] = int(min(plan_.axes[2].extent, volume / (cols * rows)));
    }
    set_sides(sides);
    lay_out_stages();
    if (plan_.grid_reduction && tiling_.prefetches) shape_bands(kReductionTasks);

    tiling_.matrices = count_from(plan_, 3) * (plan_.rank > 2 ? blocks_along(2) : 1);
    tiling_.bands = count_bands(2);
    const i64 task_bytes = max(bytes_ / kReductionTasks, kLeastReductionTaskBytes);
    const i64 matrix_bytes = bytes_ / tiling_.matrices;
    share_bands(matrix_bytes / task_bytes);
    // A strip is one block's worth of the rows or columns that are summed. With several strips,
    // each task takes one whole strip.
    const int lines = args_.reduction == Reduction::row_sums ? 1 : 0;
    if (const i64 strips = blocks_along(lines); !plan_.grid_reduction && strips > 1) {
      share_bands(strips);
      if (lines == 0 && tiling_.bands > strips) std::swap(tiling_.cut_axes[0], tiling_.cut_axes[1]);
    }
    tiling_.matrices_per_task =
        tiling_.tasks_per_matrix > 1 ? 1 : ceil_div(task_bytes, matrix_bytes);
    plan_copies(args_, processor_, min(task_bytes, bytes_) / args_.size, tiling_);
  }

 private:
  std::span<const Axis> axes() const { return {plan_.axes, size_t(plan_.rank)}; }
  int size_of(int operand) const { return args_.operands[operand].element.size; }
  int staged_terms() const { return int(tiling_.is_staged(kX)) + int(tiling_.is_staged(kY)); }
  int first_staged_term() const { return tiling_.is_staged(kX) ? kX : kY; }
  int staged_size() const { return size_of(staged_terms() > 0 ? first_staged_term() : kOut); }
  bool is_move() const { return args_.type == Type::bits && args_.operands[kX].conjugate == 0; }

  // Whether writing a block reads no term from memory.
  bool streams_from_stages() const {
    return tiling_.output == Output::streamed && tiling_.supply[kX] != Supply::unstaged &&
           tiling_.supply[kY] != Supply::unstaged;
  }

  // Orders axes as the first staged term does.
  auto by_staged_term() const {
    return [this, term = first_staged_term()](u8 a, u8 b) {
      return is_faster(plan_.axes[a].stride[term], plan_.axes[b].stride[term]);
    };
  }

  // How many bytes of the output are in one piece, while `operand` has `step` from each to the
  // next.
  i64 common_run(int operand, i64 step) const {
    i64 length = 1;
    for (const Axis& axis : axes()) {
      if (axis.stride[kOut] != length * args_.size || axis.stride[operand] != length * step) break;
      length *= axis.extent;
    }
    return length * args_.size;
  }

  // Whether a line may end inside an element: complex numbers need only their parts' alignment.
  bool splits_elements() const {
    u64 offsets = args_.operands[kOut].address | plan_.table_offset_bits;
    for (const Axis& axis : axes()) offsets |= axis.stride[kOut];
    return offsets % args_.size != 0;
  }

  // Rows of the output that share cache sets push each other out before their lines are complete.
  bool rows_alias_cache_sets() const {
    return (bytes_ > kSmallBytes || args_.size < 4) &&
           std::ranges::any_of(axes(), [&](const Axis& axis) {
             return magnitude(axis.stride[kX]) == args_.size && axis.extent > kCacheWays &&
                    aliases_cache_sets(axis.stride[kOut]);
           });
  }

  // Whether a block can have long runs in the output and in x at once, as with narrow matrices.
  bool is_compact() const {
    return shortest_run(plan_, kCompact.volume / widest_size_, 2) * widest_size_ >= kKiB;
  }

  // Even an input with the output's order is staged if its runs are short, to make long ones.
  Supply supply_of(int input, i64 long_run) const {
    const auto differs = [&](const Axis& axis) { return axis.stride[input] != axis.stride[kOut]; };
    if (plan_.is_mirrored && input < kArrays && std::ranges::any_of(axes(), differs)) {
      return Supply::staged;
    }
    if (common_run(input, size_of(input)) >= long_run) return Supply::unstaged;
    const bool takes_constants =
        args_.type != Type::bits && (input != kX || args_.scaling == Scaling::multiplies);
    const bool is_constant = takes_constants && common_run(input, 0) >= long_run;
    return is_constant && processor_.allows(Mechanism::constants) ? Supply::constant
                                                                  : Supply::staged;
  }

  void choose_route(bool is_large, bool prefers_cached) {
    const i64 out_run = common_run(kOut, args_.size);
    const bool scatters =
        out_run < (is_plain_move(args_) ? kLineBytes / 2 : kLineBytes) && out_run < bytes_;
    const bool exceeds_cache = is_large || (prefers_cached && bytes_ > kSmallBytes);
    const bool stores_compactly = exceeds_cache && prefers_cached && !plan_.is_mirrored &&
                                  (is_move() || args_.converts != 0) && is_compact();
    // A line that was just read is in the cache already, so streaming it would save nothing. A
    // table's matrices may be written over themselves, unless they are a join's pieces.
    const bool reads_out =
        plan_.writes_over_a_term || (plan_.table_length > 0 && plan_.join_parts == 0);
    const bool streams = is_large && !stores_compactly && out_run >= 8 * kLineBytes && !reads_out &&
                         !plan_.stays_cached && !splits_elements();
    for (int o = kX; o < kOperands; ++o) {
      if (tiling_.supply[o] == Supply::absent) continue;
      tiling_.supply[o] =
          scatters ? Supply::staged : supply_of(o, min<i64>(out_run, streams ? 4 * kKiB : 256));
    }
    // A direct copy's arithmetic is a second pass, so the output must still be in the cache.
    const bool may_copy_directly = !exceeds_cache &&
                                   (is_move() || (bytes_ <= kSmallBytes && !scatters)) &&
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
    tiling_.prefetches = is_large || stores_compactly;
    tiling_.prefetches_out =
        tiling_.prefetches && (scatters || is_direct || (!streams && !reads_out));
    // While a block is written, memory is free for the next block's terms, unless the output or a
    // term is read then. Both blocks of a mirrored pair were just read, so they need nothing.
    tiling_.prefetches_while_writing =
        !prefers_cached && (streams_from_stages() || (plan_.is_mirrored && !scatters)) &&
        processor_.allows(Mechanism::prefetch_while_writing);
  }

  BlockGoal block_goal() const {
    if (tiling_.output == Output::direct) return tiling_.prefetches ? kCompact : kDirect;
    if (plan_.is_mirrored) return kMirrored;
    if (!tiling_.prefetches) return kInCache;
    const bool stages_both = staged_terms() == 2;
    if (stages_both &&
        fastest_axis(plan_.axes, plan_.rank, kX) != fastest_axis(plan_.axes, plan_.rank, kY))
      return kThreeWays;
    const bool converts = args_.converts != 0 && size_of(kX) < 8;
    const BlockGoal goal = !streams_from_stages() ? kReadBothWays
                           : converts             ? kConverted
                                                  : kStreamed;
    return {goal.out_run, goal.term_run, stages_both ? goal.volume / 2 : goal.volume};
  }

  BoxGoal box_goal(int threads) const {
    const BlockGoal goal = block_goal();
    int staged_sizes = 0;
    for (int o = 0; o < kOperands; ++o) staged_sizes += tiling_.is_staged(o) ? size_of(o) : 0;
    const bool has_stage = staged_sizes > 0 && tiling_.output != Output::direct;
    i64 volume = elements_in(
        goal.volume, streams_from_stages() && staged_terms() == 1 ? staged_size() : widest_size_);
    if (has_stage) {
      volume = min(volume, elements_in(kStagedBytes, int(std::bit_ceil(u32(staged_sizes)))
                                                         << int(plan_.is_mirrored)));
    }
    if (threads > 1) volume = min(volume, ceil_div(plan_.elements, threads * kTasksPerThread));
    volume = max(volume, group_elements(plan_));
    const auto run = [&](int term) {
      return tiling_.is_staged(term) ? elements_in(goal.term_run, size_of(term)) : 0;
    };
    // Blocks of one-byte elements to convert, or with only scales staged, are larger, to amortise
    // their set-up.
    i64 small_stage = kSmallStageBytes * (args_.converts != 0 && staged_size() == 1 ? 4 : 1);
    if (staged_terms() == 0) small_stage = 2 * kSmallStageBytes * args_.size;
    const i64 grain = goal.term_run == goal.out_run ? kLineBytes / 2 : kLineBytes;
    return {{elements_in(goal.out_run, args_.size), run(kX), run(kY)},
            volume,
            int(elements_in(grain, args_.size)),
            has_stage ? elements_in(small_stage, staged_size()) : volume,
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
  }

  // In bytes of the output: the runs that it shares with every input that is not staged.
  i64 longest_run() const {
    if (tiling_.output == Output::reduced) return i64(tiling_.axes[0].side) * args_.size;
    i64 longest = bytes_;
    for (int o = kX; o < kOperands; ++o) {
      if (tiling_.supply[o] == Supply::unstaged) longest = min(longest, common_run(o, size_of(o)));
      if (tiling_.supply[o] == Supply::constant) longest = min(longest, common_run(o, 0));
    }
    return longest;
  }

  // A stage holds the output's runs, in the order in which the first staged term supplies them.
  void lay_out_stages() {
    tiling_.run_rank = tiling_.stage_bytes = 0;
    if (tiling_.output == Output::direct) return;
    const bool reduces = tiling_.output == Output::reduced;
    u8* const block_axes = tiling_.block_axes;
    int& run_rank = tiling_.run_rank;
    for (i64 bytes = args_.size, longest = longest_run();
         run_rank < tiling_.block_rank && bytes < longest; ++run_rank) {
      const TiledAxis& axis = tiling_.axes[block_axes[run_rank]];
      const bool shares_scales =
          bytes >= kSharedRunBytes && tiling_.is_staged(kAlpha) && axis.stride[kAlpha] == 0;
      if (!reduces && (axis.stride[kOut] != bytes || shares_scales)) break;
      bytes *= axis.side;
    }
    if (staged_terms() > 0 && !reduces && tiling_.output != Output::scattered) {
      std::sort(block_axes + run_rank, block_axes + tiling_.block_rank, by_staged_term());
    }
    const bool scatters = tiling_.output == Output::scattered;
    for (int o = 0; o < kOperands; ++o) {
      if (!tiling_.is_staged(o) && (!scatters || o != kOut)) continue;
      StageLayout& stage = tiling_.stages[o] = {tiling_.stage_bytes, 0, 0, 0};
      i64 elements = 1;
      for (int i = 0; i < tiling_.block_rank; ++i) {
        const TiledAxis& axis = tiling_.axes[block_axes[i]];
        if (i >= max(run_rank, 1) && axis.stride[o] == 0 && !scatters) {
          stage.shared_axes |= 1U << i;
          continue;
        }
        if (i >= run_rank && stage.gap == 0 && elements * staged_size() % kKiB == 0) {
          stage.gap_axis = short(i);
          elements += stage.gap = short(kLineBytes / staged_size());
        }
        elements *= axis.side;
      }
      if (tiling_.is_staged(o))
        tiling_.stage_bytes += int(round_up(elements * size_of(o), kLineBytes));
    }
    assert(tiling_.stage_bytes << int(plan_.is_mirrored) <= kStageBytes);
  }

  i64 blocks_along(int axis) const {
    return ceil_div(tiling_.axes[axis].extent + tiling_.shift_of(axis), tiling_.axes[axis].side);
  }

  // If every row starts at the same offset in a line, the first block is shortened, so that the
  // rest are aligned. Otherwise they need the carry.
  void end_blocks_at_lines() {
    TiledAxis& first = tiling_.axes[0];
    u64 offsets = first.side * u64(args_.size) | plan_.table_offset_bits;
    for (const Axis& axis : axes().subspan(1)) offsets |= axis.stride[kOut];
    if (offsets % kLineBytes != 0 || blocks_along(0) < 16 || !processor_.allows(Mechanism::shift)) {
      tiling_.carries = processor_.allows(Mechanism::carry);
      return;
    }
    tiling_.shift = int(args_.operands[kOut].address % kLineBytes / args_.size);
    first.last_side = int((first.extent + tiling_.shift - 1) % first.side + 1);
  }

  // A band follows the first staged term for as many runs as the carry has lines. If those runs are
  // read, their pages must stay within the TLB's reach.
  void shape_bands(i64 least_bands) {
    if (staged_terms() == 0 || !processor_.allows(Mechanism::bands)) return;
    const u8* cut =
        std::min_element(tiling_.cut_axes, tiling_.cut_axes + tiling_.cut_rank, by_staged_term());
    if (cut == tiling_.cut_axes || (tiling_.output == Output::reduced && *cut > 1)) return;
    i64 runs = 1;
    i64 all_blocks = plan_.elements;
    for (int i = 0; i < tiling_.block_rank; ++i) {
      const int side = tiling_.axes[tiling_.block_axes[i]].side;
      all_blocks /= side;
      if (i >= tiling_.run_rank) runs *= side;
    }
    const i64 most =
        min((streams_from_stages() ? kCarriedLines : 1024) / runs, all_blocks / least_bands);
    const i64 blocks = blocks_along(*cut);
    tiling_.band_axis = *cut;
    tiling_.band_blocks = int(ceil_div(blocks, ceil_div(blocks, max<i64>(most, 1))));
  }

  // Returns how many the first `rank` axes have together.
  i64 count_bands(int rank) {
    i64 bands = 1;
    for (const int i : std::span(tiling_.cut_axes, tiling_.cut_rank)) {
      TiledAxis& axis = tiling_.axes[i];
      axis.bands = ceil_div(axis.extent + tiling_.shift_of(i), tiling_.band_length(i));
      if (i < rank) bands *= axis.bands;
    }
    return bands;
  }

  void share_bands(i64 tasks) {
    tiling_.bands_per_task = tasks > 1 ? ceil_div(tiling_.bands, tasks) : tiling_.bands;
    tiling_.tasks_per_matrix = tasks > 1 ? ceil_div(tiling_.bands, tiling_.bands_per_task) : 1;
  }

  const Plan& plan_;
  const KernelArgs& args_;
  const Processor& processor_;
  i64 bytes_;
  int widest_size_ = 0;  // among the output and the terms
  Tiling& tiling_;
};

}  // namespace

bool fills_cache(const Plan& plan, const Processor& processor) {
  i64 sizes = 0;
  for (int o = 0; o <= plan.args.terms; ++o) sizes += plan.args.operands[o].element.size;
  return plan.elements >= processor.streaming_bytes / (2 * sizes * max(plan.join_parts, 1)) * 5;
}

bool needs_two_passes(const Plan& plan, const Processor& processor) {
  const KernelArgs& args = plan.args;
  // The output must hold the first product exactly, and no scalar may turn out to be zero.
  if (args.terms < 2 || output_bytes(plan) < processor.streaming_bytes || args.converts != 0 ||
      args.size < 4 || args.operands[kAlpha].element.size != 0 ||
      args.operands[kBeta].element.size != 0 || plan.is_mirrored ||
      args.reduction != Reduction::none || !processor.allows(Mechanism::two_passes)) {
    return false;
  }
  const int x = fastest_axis(plan.axes, plan.rank, kX);
  const int y = fastest_axis(plan.axes, plan.rank, kY);
  return x > 0 && y > 0 && x != y &&
         shortest_run(plan, kThreeWays.volume / args.size, kArrays) * args.size < 6 * kLineBytes;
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

bool processor_prefers_cached_stores() {
#ifdef __x86_64__
  return __builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake");
#else
  return false;
#endif
}

void make_tiling(const Plan& plan, const Processor& processor, int threads, Tiling& tiling) {
  Tiler tiler(plan, processor, tiling);
  plan.args.reduction == Reduction::none ? tiler.tile_assignment(threads) : tiler.tile_reduction();
}

}  // namespace bx

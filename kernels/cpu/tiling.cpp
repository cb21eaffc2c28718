#include "cpu/tiling.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "cpu/passes.hpp"
#include "plan/axes.hpp"
#include "plan/box.hpp"

namespace bx {
namespace {

constexpr i64 kKiB = 1024;
constexpr Stride kTerms[] = {&Axis::x, &Axis::y};

// The lengths of run that a block aims for, and the most that it may hold. All count bytes.
struct BlockGoal {
  i64 out_run;
  i64 term_run;
  i64 volume;
};

// Memory reads need longer runs than streamed writes do. A stage fills half a second-level cache.
constexpr BlockGoal kStreamed{512, 2 * kKiB, 256 * kKiB};
// The output's runs are read too, in a term or for their lines.
constexpr BlockGoal kReadBothWays{kKiB, 2 * kKiB, 128 * kKiB};
constexpr BlockGoal kThreeWays{kKiB, kKiB, 256 * kKiB};
constexpr BlockGoal kMirrored{512, 512, 64 * kKiB};
constexpr BlockGoal kInCache{2 * kKiB, kKiB, 128 * kKiB};
// The lines of the output that a strip begins stay in the first-level cache for the next.
constexpr BlockGoal kDirect{4 * kKiB, 256, 256 * kKiB};
// Both sides come from memory, in a few long runs.
constexpr BlockGoal kCompact{4 * kKiB, 4 * kKiB, 64 * kKiB};
constexpr i64 kReducedBytes = 128 * kKiB;
// Where runs are long anyway, a stage this small never leaves the first-level cache.
constexpr i64 kSmallStageBytes = 4 * kKiB;

constexpr i64 kSmallBytes = 1 << 20;  // about a second-level cache
constexpr i64 kTaskBytes = 32 << 20;  // each task leaves partial lines at both ends of its runs
constexpr int kFewThreads = 4;        // they are far from all that memory can deliver
constexpr i64 kTasksPerThread = 4;
constexpr i64 kReductionTasks = 256;
constexpr i64 kLeastReductionTaskBytes = 512 * kKiB;

// In elements, in the best block of that volume for these operands.
i64 shortest_run(const Plan& plan, i64 volume, std::initializer_list<Stride> operands) {
  const auto share = [&](Stride operand) { return i64(std::ranges::count(operands, operand)); };
  int sides[kMaxRank];
  choose_box(plan.axes, plan.rank, {share(&Axis::out), share(&Axis::x), share(&Axis::y), volume, 1},
             sides);
  i64 shortest = volume;
  for (const Stride operand : operands)
    shortest = min(shortest, run_length(plan.axes, plan.rank, sides, operand));
  return shortest;
}

class Tiler {
 public:
  Tiler(const Plan& plan, Tiling& tiling)
      : plan_(plan), args_(plan.args), bytes_(output_bytes(plan)), tiling_(tiling) {
    tiling.is_staged[0] = tiling.is_staged[1] = tiling.is_constant[0] = tiling.is_constant[1] =
        false;
    tiling.prefetches_out = tiling.fetches_while_writing = tiling.carries = false;
    tiling.is_mirrored = plan.is_mirrored;
    tiling.has_table = plan.table_length > 0;
    tiling.sweep_axis = -1;
    tiling.sweep = 1;
    tiling.shift = 0;
  }

  void tile_assignment(const MemorySystem& memory, int threads) {
    choose_route(bytes_ >= memory.streaming_bytes, memory.is_distant && threads <= kFewThreads);
    int sides[kMaxRank];
    choose_box(plan_.axes, plan_.rank, box_goal(threads), sides);
    set_sides(sides);
    lay_out_stage();
    if (tiling_.output == Output::streamed) end_blocks_at_lines();
    // Half of a mirrored walk's blocks are skipped, and not evenly.
    const i64 tasks = threads * kTasksPerThread * (plan_.is_mirrored ? 4 : 1);
    if (tiling_.prefetches && tiling_.output != Output::direct) shape_panels(4 * tasks);

    tiling_.matrices = tiling_.matrices_per_task = 1;
    tiling_.panels = count_panels(plan_.rank) * max<i64>(plan_.table_length, 1);
    share_panels(threads > 1 ? round_up(ceil_div(bytes_, kTaskBytes), tasks) : 1);
    tiling_.task_bytes = threads > 1 ? bytes_ / tiling_.tasks_per_matrix : bytes_;
  }

  void tile_reduction() {
    const i64 cols = plan_.axes[0].extent;
    const i64 rows = plan_.axes[1].extent;
    tiling_.output = Output::reduced;
    tiling_.prefetches = bytes_ >= kLeastReductionTaskBytes;
    for (int term = 0; term < args_.terms; ++term) {
      tiling_.is_staged[term] = cols > 1 && plan_.axes[0].*kTerms[term] != args_.size;
    }
    const i64 volume = kReducedBytes / args_.size;
    const i64 square = i64(1) << std::bit_width(u64(volume) - 1) / 2;
    i64 widest = stages() > 0 ? max(square, volume / max<i64>(rows, 1)) : volume;
    if (args_.reduction == Reduction::column_sums) widest = min(widest, kReducedRun);
    int sides[kMaxRank];
    std::fill_n(sides, plan_.rank, 1);
    sides[0] = int(std::clamp<i64>(cols, 1, widest));
    sides[1] = int(std::clamp<i64>(rows, 1, min(volume / sides[0], kReducedRun)));
    set_sides(sides);
    lay_out_stage();
    if (plan_.grid_reduction && tiling_.prefetches) shape_panels(kReductionTasks);

    tiling_.matrices = count_from(plan_, 2);
    tiling_.panels = count_panels(2);
    const i64 task_bytes = max(bytes_ / kReductionTasks, kLeastReductionTaskBytes);
    const i64 matrix_bytes = max<i64>(bytes_ / tiling_.matrices, 1);
    share_panels(matrix_bytes / task_bytes);
    // A task sums one block's worth of lines. It has them whole, unless they are all there are.
    const int lines = args_.reduction == Reduction::row_sums ? 1 : 0;
    if (const i64 strips = blocks_along(lines); !plan_.grid_reduction && strips > 1) {
      share_panels(strips);
      if (lines == 0 && tiling_.panels > strips)
        std::swap(tiling_.cut_axes[0], tiling_.cut_axes[1]);
    }
    tiling_.matrices_per_task =
        tiling_.tasks_per_matrix > 1 ? 1 : ceil_div(task_bytes, matrix_bytes);
    tiling_.task_bytes = min(task_bytes, bytes_);
  }

 private:
  std::span<const Axis> axes() const { return {plan_.axes, size_t(plan_.rank)}; }
  int stages() const { return int(tiling_.is_staged[0]) + int(tiling_.is_staged[1]); }
  int size_of(int term) const { return (term == 0 ? args_.x : args_.y).element.size; }

  int staged_size() const {
    return stages() > 0 ? size_of(tiling_.is_staged[0] ? 0 : 1) : args_.size;
  }

  int widest_size() const {
    int size = args_.size;
    for (int term = 0; term < args_.terms; ++term) size = max(size, size_of(term));
    return size;
  }

  bool is_in_place(int term) const { return term < args_.terms && !tiling_.is_staged[term]; }

  // Whether only staged terms are read from memory.
  bool only_writes_runs() const {
    return tiling_.output == Output::streamed &&
           stages() + tiling_.is_constant[0] + tiling_.is_constant[1] == args_.terms;
  }

  // Orders axes as the first staged term does.
  auto by_staged_term() const {
    const Stride term = kTerms[tiling_.is_staged[0] ? 0 : 1];
    return [this, term](u8 a, u8 b) { return is_faster(plan_.axes[a].*term, plan_.axes[b].*term); };
  }

  // How many bytes of the output are in one piece, with these terms' elements as well. A conversion
  // can also take one element for a whole run.
  i64 common_run(bool with_x, bool with_y) const {
    i64 length = 1;
    for (const Axis& axis : axes()) {
      const auto goes_on = [&](int term) {
        return axis.*kTerms[term] == (is_broadcast(term) ? 0 : length * size_of(term));
      };
      if (axis.out != length * args_.size || (with_x && !goes_on(0)) || (with_y && !goes_on(1)))
        break;
      length *= axis.extent;
    }
    return length * args_.size;
  }

  bool is_broadcast(int term) const {
    return args_.converts != 0 && plan_.rank > 0 && plan_.axes[0].*kTerms[term] == 0;
  }

  bool writes_over_a_term() const {
    // In a table the base addresses say nothing, and its matrices are seldom large.
    return plan_.table_length > 0 || (args_.terms > 0 && args_.x.address == args_.out.address) ||
           (args_.terms > 1 && args_.y.address == args_.out.address);
  }

  // Whether a line may end inside an element: complex numbers need only their parts' alignment.
  bool splits_elements() const {
    u64 offsets = args_.out.address | plan_.table_offset_bits;
    for (const Axis& axis : axes()) offsets |= axis.out;
    return offsets % args_.size != 0;
  }

  // Rows of the output that share cache sets push each other out before their lines are complete.
  bool has_crowded_rows() const {
    return (bytes_ > kSmallBytes || args_.size < 4) &&
           std::ranges::any_of(axes(), [&](const Axis& axis) {
             return magnitude(axis.x) == args_.size && axis.out % kKiB == 0 && axis.extent > 8;
           });
  }

  // Whether a block can have long runs in the output and in x at once, as with narrow matrices.
  bool is_compact() const {
    return shortest_run(plan_, kCompact.volume / widest_size(), {&Axis::out, &Axis::x}) *
               widest_size() >=
           kKiB;
  }

  void choose_route(bool is_large, bool is_distant) {
    const i64 out_run = common_run(false, false);
    const bool scatters = out_run < kLineBytes / 2 && out_run < bytes_;
    const bool is_move = args_.type == Type::bits && args_.x.conjugate == 0;
    const bool is_far = is_large || (is_distant && bytes_ > kSmallBytes);
    const bool prefers_stores = is_far && is_distant && !plan_.is_mirrored &&
                                (is_move || args_.converts != 0) && is_compact();
    // A line that was just read is in the cache already, so streaming it would save nothing.
    const bool streams = is_large && !prefers_stores && out_run >= 8 * kLineBytes &&
                         !plan_.stays_cached && !splits_elements() && !writes_over_a_term();
    // Short runs are staged too, to be written as long ones.
    const i64 long_run = min<i64>(out_run, streams ? 4 * kKiB : 256);
    for (int term = 0; term < args_.terms; ++term) {
      const auto differs = [&](const Axis& axis) { return axis.*kTerms[term] != axis.out; };
      tiling_.is_staged[term] = scatters || common_run(term == 0, term == 1) < long_run ||
                                (plan_.is_mirrored && std::ranges::any_of(axes(), differs));
      tiling_.is_constant[term] = is_broadcast(term) && !tiling_.is_staged[term];
    }

    // A second pass over the output does any arithmetic, if it is near enough.
    const bool is_near =
        !is_far && (is_move || (bytes_ <= kSmallBytes && !scatters)) && !has_crowded_rows();
    const bool is_direct = args_.terms == 1 && args_.converts == 0 && tiling_.is_staged[0] &&
                           !plan_.is_mirrored && (is_near || prefers_stores);
    tiling_.output = is_direct  ? Output::direct
                     : scatters ? Output::scattered
                     : streams  ? Output::streamed
                                : Output::cached;
    tiling_.prefetches = is_large || prefers_stores;
    tiling_.prefetches_out =
        tiling_.prefetches && (scatters || is_direct || (!streams && !writes_over_a_term()));
    // Otherwise the runs keep memory busy. Those of twins are in the cache by then.
    tiling_.fetches_while_writing =
        !is_distant && (only_writes_runs() || (plan_.is_mirrored && !scatters));
  }

  BlockGoal block_goal() const {
    if (tiling_.output == Output::direct) return tiling_.prefetches ? kCompact : kDirect;
    if (plan_.is_mirrored) return kMirrored;
    if (!tiling_.prefetches) return kInCache;
    if (stages() == 2 && fastest_axis(plan_.axes, plan_.rank, &Axis::x) !=
                             fastest_axis(plan_.axes, plan_.rank, &Axis::y))
      return kThreeWays;
    const BlockGoal goal = only_writes_runs() ? kStreamed : kReadBothWays;
    return {goal.out_run, goal.term_run, stages() == 2 ? goal.volume / 2 : goal.volume};
  }

  BoxGoal box_goal(int threads) const {
    const auto elements = [](i64 bytes, int size) {
      return max<i64>(bytes >> std::countr_zero(u32(size)), 1);
    };
    const BlockGoal goal = block_goal();
    // A conversion has one more stage.
    const i64 room =
        args_.converts != 0 && stages() == 2 ? min(goal.volume, 128 * kKiB) : goal.volume;
    const i64 share = threads > 1 ? bytes_ / (threads * kTasksPerThread) : room * args_.size;
    const i64 volume = min(elements(room, widest_size()), elements(share, args_.size));
    const auto run = [&](int term) {
      return tiling_.is_staged[term] ? elements(goal.term_run, size_of(term)) : 0;
    };
    const i64 grain = goal.term_run == goal.out_run ? kLineBytes / 2 : kLineBytes;
    const bool has_stage =
        (stages() > 0 || args_.converts != 0) && tiling_.output != Output::direct;
    return {elements(goal.out_run, args_.size),
            run(0),
            run(1),
            volume,
            int(elements(grain, args_.size)),
            has_stage ? elements(kSmallStageBytes, staged_size()) : volume};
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

  // A stage holds the output's runs, in the order in which the first staged term supplies them.
  void lay_out_stage() {
    if (tiling_.output == Output::direct) {
      tiling_.run_rank = tiling_.stage_bytes = 0;
      return;
    }
    const i64 size = args_.size;
    const bool reduces = tiling_.output == Output::reduced;
    const i64 longest =
        reduces ? tiling_.axes[0].side * size : common_run(is_in_place(0), is_in_place(1));
    u8* const block_axes = tiling_.block_axes;
    int& run_rank = tiling_.run_rank = 0;
    for (i64 bytes = size; run_rank < tiling_.block_rank && bytes < longest; ++run_rank) {
      const TiledAxis& axis = tiling_.axes[block_axes[run_rank]];
      if (!reduces && axis.out != bytes) break;
      bytes *= axis.side;
    }
    if (stages() > 0 && !reduces && tiling_.output != Output::scattered) {
      std::sort(block_axes + run_rank, block_axes + tiling_.block_rank, by_staged_term());
    }
    i64 elements = 1;
    for (int i = 0, gaps = 0; i < tiling_.block_rank; ++i) {
      // Gaps slow a stage down, so they only go where its rows would share cache sets.
      if (i >= run_rank && elements * staged_size() % kKiB == 0 && gaps++ == 0)
        elements += kLineBytes / staged_size();
      tiling_.stage_stride[i] = int(elements);
      elements *= tiling_.axes[block_axes[i]].side;
    }
    tiling_.stage_bytes = int(round_up(elements * widest_size(), kLineBytes));
    tiling_.stages = stages() * (plan_.is_mirrored ? 2 : 1) + int(args_.converts != 0);
  }

  i64 blocks_along(int axis) const {
    const i64 extent = tiling_.axes[axis].extent + tiling_.shift_of(axis);
    return max<i64>(ceil_div(extent, tiling_.axes[axis].side), 1);
  }

  // If all runs meet the lines at one offset, one more block lets the others end where lines do.
  void end_blocks_at_lines() {
    TiledAxis& first = tiling_.axes[0];
    i64 offsets = i64(first.side) * args_.size;
    for (const Axis& axis : axes().subspan(1)) offsets |= axis.out;
    tiling_.carries = offsets % kLineBytes != 0 || blocks_along(0) < 16;
    if (tiling_.carries) return;
    tiling_.shift = int(args_.out.address % kLineBytes / args_.size);
    first.last_side = int((first.extent + tiling_.shift - 1) % first.side + 1);
  }

  // A panel follows the first staged term for as many runs as the carry has lines. If those runs
  // are read, their pages must stay within the TLB's reach.
  void shape_panels(i64 least_panels) {
    const u8* cut =
        std::min_element(tiling_.cut_axes, tiling_.cut_axes + tiling_.cut_rank, by_staged_term());
    if (stages() == 0 || cut == tiling_.cut_axes || (tiling_.output == Output::reduced && *cut > 1))
      return;
    i64 runs = 1;
    for (int i = tiling_.run_rank; i < tiling_.block_rank; ++i)
      runs *= tiling_.axes[tiling_.block_axes[i]].side;
    const i64 all_blocks = bytes_ / tiling_.stage_bytes;
    const i64 most =
        min((only_writes_runs() ? kCarriedLines : 1024) / runs, all_blocks / least_panels);
    const i64 blocks = blocks_along(*cut);
    tiling_.sweep_axis = *cut;
    tiling_.sweep = int(ceil_div(blocks, ceil_div(blocks, max<i64>(most, 1))));
  }

  // Returns how many the first `rank` axes have together.
  i64 count_panels(int rank) {
    i64 panels = 1;
    for (const int i : std::span(tiling_.cut_axes, tiling_.cut_rank)) {
      TiledAxis& axis = tiling_.axes[i];
      axis.panels = ceil_div(axis.extent + tiling_.shift_of(i), tiling_.panel_length(i));
      if (i < rank) panels *= axis.panels;
    }
    return panels;
  }

  void share_panels(i64 tasks) {
    tiling_.panels_per_task = tasks > 1 ? ceil_div(tiling_.panels, tasks) : tiling_.panels;
    tiling_.tasks_per_matrix = tasks > 1 ? ceil_div(tiling_.panels, tiling_.panels_per_task) : 1;
  }

  const Plan& plan_;
  const KernelArgs& args_;
  i64 bytes_;
  Tiling& tiling_;
};

}  // namespace

bool needs_two_passes(const Plan& plan, const MemorySystem& memory) {
  const KernelArgs& args = plan.args;
  // The output must hold the first product exactly, and no scalar may turn out to be zero.
  if (args.terms < 2 || output_bytes(plan) < memory.streaming_bytes || args.converts != 0 ||
      args.size < 4 || (args.alpha.address | args.beta.address) != 0 || plan.is_mirrored ||
      args.reduction != Reduction::none) {
    return false;
  }
  const int x = fastest_axis(plan.axes, plan.rank, &Axis::x);
  const int y = fastest_axis(plan.axes, plan.rank, &Axis::y);
  return x > 0 && y > 0 && x != y &&
         shortest_run(plan, kThreeWays.volume / args.size, {&Axis::out, &Axis::x, &Axis::y}) *
                 args.size <
             6 * kLineBytes;
}

bool has_distant_memory() {
#ifdef __x86_64__
  return __builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake");
#else
  return false;
#endif
}

Tiling make_tiling(const Plan& plan, const MemorySystem& memory, int threads) {
  Tiling tiling;  // not cleared, since a small call uses little of it
  Tiler tiler(plan, tiling);
  plan.args.reduction == Reduction::none ? tiler.tile_assignment(memory, threads)
                                         : tiler.tile_reduction();
  return tiling;
}

}  // namespace bx

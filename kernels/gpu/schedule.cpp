#include "gpu/schedule.hpp"

#include <utility>

namespace bx::gpu {
namespace {

// A job sums at least this much of a line, which keeps the partial sums under 0.4% of the input.
constexpr i64 kLeastPartElements = 512;

// A reduction's job has a fixed cost, so it runs this many times fewer groups.
constexpr int kReductionThinning = 4;

// A plain copy or fill of contiguous rows need not respect its elements: it moves the largest
// pieces that the alignment allows.
KernelArgs with_largest_pieces(KernelArgs args) {
  const auto is_aligned = [&](const Operand& operand, int size) {
    i64 strides = args.rows > 1 ? operand.row_stride : 0;
    for (int axis = 0; axis < args.batch_rank; ++axis) strides |= operand.batch_stride[axis];
    return args.alignment >= size && strides % size == 0;
  };
  if (args.type != Type::bits || (args.terms > 0 && args.x.conjugate)) return args;
  while (args.size < kWideBytes && args.cols % 2 == 0 && is_aligned(args.out, 2 * args.size) &&
         (args.terms == 0 || is_aligned(args.x, 2 * args.size))) {
    args.size *= 2;
    args.cols /= 2;
    args.out.col_stride = args.x.col_stride = args.size;
  }
  return args;
}

// A norm has no output to follow, so its tiles follow x, which then never needs turning.
KernelArgs with_x_along_rows(KernelArgs args) {
  if (args.x.access != Access::across) return args;
  std::swap(args.rows, args.cols);
  for (Operand* term : {&args.x, &args.y}) {
    std::swap(term->row_stride, term->col_stride);
    if (term->access == Access::strided) continue;
    term->access = term->access == Access::along ? Access::across : Access::along;
  }
  if (args.reduction == Reduction::row_sums) {
    args.reduction = Reduction::column_sums;
  } else if (args.reduction == Reduction::column_sums) {
    args.reduction = Reduction::row_sums;
  }
  return args;
}

i64 round_up(i64 bytes) { return ceil_div(bytes, kWideBytes) * kWideBytes; }

class Scheduler {
 public:
  Scheduler(const Limits& limits, u64 workspace, const Tuning* tuning)
      : limits_(limits), workspace_(workspace), tuning_(tuning) {}

  Schedule write(Body body, const KernelArgs& args) {
    Params& p = add(body, args);
    const i64 per_stack =
        body == Body::swap ? p.tiles_down * (p.tiles_down + 1) / 2 : p.tiles_down * p.tiles_across;
    set_jobs(per_stack * p.tiles_deep * (args.matrices / p.depth));
    return schedule_;
  }

  Schedule reduce(const KernelArgs& args) {
    Params& p = add(Body::reduce, args);
    share(p, p.tiles_down * p.tiles_across);
    finish_in_grid(p);
    return schedule_;
  }

  Schedule sum_lines(const KernelArgs& args) {
    Params& first = add(Body::line_sums, args);
    const bool of_rows = args.reduction == Reduction::row_sums;
    const i64 strips = of_rows ? first.tiles_down : first.tiles_across;
    const i64 most_parts = min(of_rows ? first.tiles_across : first.tiles_down,
                               (of_rows ? args.cols : args.rows) / kLeastPartElements);
    first.parts = max<i64>(1, min(most_parts, wanted_shares(args) / max<i64>(strips, 1)));
    share(first, strips * first.parts);
    if (first.shares == 1) return schedule_;

    // What the jobs leave is a real matrix: a row of partial sums for each part of the lines, or
    // one row of Tally::Partial, each of which starts with its job's maximum.
    const bool is_cut = first.parts > 1;
    KernelArgs rest = args;
    rest.size = rest.alignment = real_bytes(args.type);
    rest.type = rest.size == 8 ? Type::f64 : Type::f32;
    rest.reduction = Reduction::column_sums;
    rest.terms = 1;
    rest.alpha = {0, rest.size == 8 ? bit_cast<u64>(1.0) : bit_cast<u32>(1.0F), 0, rest.type, 0};
    rest.rows = first.parts;
    rest.cols = !is_cut ? first.shares : of_rows ? args.rows : args.cols;
    rest.x = {};
    rest.x.access = is_cut ? Access::along : Access::strided;
    rest.x.col_stride = is_cut ? rest.size : 2 * rest.size;
    rest.x.row_stride = rest.cols * rest.x.col_stride;

    Params& second = add(Body::line_sums, rest);
    second.dense_stride = rest.rows * rest.x.row_stride;
    share(second, second.tiles_across);
    finish_in_grid(second);
    first.partials = second.args.x.address = reserve(args.matrices * second.dense_stride);
    return schedule_;
  }

 private:
  Tuning tuning(const KernelArgs& args) const {
    return tuning_ != nullptr ? *tuning_ : table_row(args.size).tuning;
  }

  i64 full_grid(const KernelArgs& args) const {
    return max<i64>(1, i64(limits_.compute_units) * tuning(args).groups_per_unit);
  }

  // This ignores Limits::max_groups, so that capping the grid does not change a norm's bits.
  i64 wanted_shares(const KernelArgs& args) const {
    return ceil_div(ceil_div(full_grid(args), kReductionThinning), args.matrices);
  }

  Params& add(Body body, const KernelArgs& args) {
    Launch& launch = schedule_.launches[schedule_.count++];
    launch = shape_launch(body, args, limits_, tuning(args));
    launch.params.parts = 1;
    return launch.params;
  }

  void set_jobs(i64 jobs) {
    Launch& launch = schedule_.launches[schedule_.count - 1];
    launch.params.jobs = jobs;
    const i64 groups = min(jobs, full_grid(launch.params.args));
    launch.groups = int(limits_.max_groups > 0 ? min(groups, limits_.max_groups) : groups);
  }

  void share(Params& p, i64 pieces) {
    p.shares = max<i64>(1, min(pieces, wanted_shares(p.args)));
    set_jobs(p.shares * p.args.matrices);
  }

  // Must make the first reservation, since the start of the workspace is what gets cleared.
  void finish_in_grid(Params& p) {
    if (p.shares == 1) return;
    p.tickets = reserve(p.args.matrices * i64(sizeof(u32)));
    schedule_.cleared_bytes = schedule_.workspace_bytes;
    p.partials = reserve(p.jobs * 2 * real_bytes(p.args.type));
  }

  u64 reserve(i64 bytes) {
    const u64 address = workspace_ + schedule_.workspace_bytes;
    schedule_.workspace_bytes += round_up(bytes);
    return address;
  }

  const Limits& limits_;
  u64 workspace_;
  const Tuning* tuning_;
  Schedule schedule_{};
};

}  // namespace

Schedule make_schedule(const Plan& plan, const Limits& limits, u64 workspace,
                       const Tuning* tuning) {
  if (plan.kernel == Kernel::none) return {};
  Scheduler scheduler(limits, workspace, tuning);
  KernelArgs args = plan.args;
  if (args.reduction == Reduction::none) {
    if (plan.kernel == Kernel::linear) args = with_largest_pieces(args);
    return scheduler.write(plan.kernel == Kernel::swap ? Body::swap : Body::combine, args);
  }
  args = with_x_along_rows(args);
  if (args.terms == 0 || args.rows == 0 || args.cols == 0) args.rows = args.cols = args.terms = 0;
  return plan.grid_reduction ? scheduler.reduce(args) : scheduler.sum_lines(args);
}

}  // namespace bx::gpu

#include "gpu/schedule.hpp"

namespace bx::gpu {
namespace {

// A job sums at least this much of a fiber, which keeps the partial sums under 0.4% of the input.
constexpr i64 kLeastPartElements = 512;

// A reduction's job has a fixed cost, so it runs this many times fewer groups.
constexpr int kReductionThinning = 4;

// A schedule has offsets from here in place of the workspace's addresses, so that 0 can mean none.
constexpr u64 kWorkspaceOrigin = kPackBytes;

// What the jobs of a 1 or infinity norm leave is a real matrix: a row of partial sums for each part
// of the fibers, or one row of Tally::Partial, each of which starts with its job's maximum.
Pass partial_sums(Pass pass, const ReductionParams& first) {
  const int size = real_bytes(pass.variant.type);
  const Type type = size == 8 ? Type::f64 : Type::f32;
  pass.variant = {Body::norm, type, size};
  pass.arrays[kX] = {0, size, 0, type, 0};  // as well aligned as the workspace
  pass.arrays[kY] = {};
  pass.narrowest = pass.widest = size;
  pass.terms = 1;
  pass.beta = {};
  pass.alpha = {0, one_in(type), type, 0};

  const bool is_cut = first.parts > 1;
  pass.axes[0].extent = first.parts;
  pass.axes[1].extent = is_cut ? first.fibers : first.shares;
  i64 stride = is_cut ? size : 2 * size;
  for (int i = 0; i < pass.rank; ++i) {
    Axis& axis = pass.axes[i < 2 ? 1 - i : i];
    axis.stride[kX] = stride;
    axis.stride[kY] = 0;
    stride *= axis.extent;
  }
  return pass;
}

class Scheduler {
 public:
  Scheduler(const Limits& limits, const Tuning& tuning, Schedule& schedule)
      : limits_(limits), tuning_(tuning), schedule_(schedule) {}

  // Once the device is full, a group takes several blocks to spread its set-up over.
  void write(const Pass& pass) {
    Launch& launch = add(pass);
    if (schedule_.count == 0) return;
    Params& p = launch.params;
    const i64 resident = i64(limits_.compute_units) * kResidentGroups;
    set_grid(launch, max(resident, ceil_div(p.jobs << p.mirrors, kPlaces)));
    p.turns = u32(p.jobs / launch.groups) << p.mirrors;
    p.busier = int(p.jobs % launch.groups);
  }

  void move_triangles(const Plan& plan) {
    Launch& launch = schedule_.launches[schedule_.count++];
    shape_triangle_launch(plan, limits_, tuning_, launch);
    set_grid(launch, launch.params.jobs);
  }

  void reduce(const Pass& pass) {
    Launch& launch = add(pass);
    share(launch, launch.params.reduction.strip_blocks);
    finish_in_grid(launch);
  }

  void sum_fibers(const Pass& pass) {
    Launch& first = add(pass);
    ReductionParams& t = first.params.reduction;
    share(first, min(t.strip_blocks, pass.axes[0].extent / kLeastPartElements));
    if (t.shares == 1) return;

    Launch& second = add(partial_sums(pass, t));
    share(second, 1);
    finish_in_grid(second);
    const i64 numbers = t.parts > 1 ? t.parts * t.fibers : 2 * t.shares;
    t.partials = second.params.x.address =
        reserve(first.params.jobs / t.shares * numbers * second.variant.size);
  }

 private:
  i64 full_grid() const {
    return max<i64>(1, i64(limits_.compute_units) * tuning_.groups_per_unit);
  }

  Launch& add(const Pass& pass) {
    Launch& launch = schedule_.launches[schedule_.count];
    schedule_.count += int(shape_launch(pass, limits_, tuning_, launch));
    return launch;
  }

  void set_grid(Launch& launch, i64 wanted) const {
    const i64 groups = max<i64>(1, min(min(launch.params.jobs, wanted), full_grid()));
    launch.groups = int(limits_.max_groups > 0 ? min(groups, limits_.max_groups) : groups);
  }

  // This ignores Limits::max_groups, so that capping the grid does not change a norm's bits.
  void share(Launch& launch, i64 most_parts) const {
    ReductionParams& t = launch.params.reduction;
    const i64 stacks = launch.params.jobs / t.strips / t.strip_blocks;
    const i64 wanted = ceil_div(ceil_div(full_grid(), kReductionThinning), stacks);
    t.strip_shares = min(t.strips, wanted);
    t.parts = max<i64>(1, min(most_parts, wanted / t.strips));
    t.shares = t.parts * t.strip_shares;
    launch.params.jobs = stacks * t.shares;
    set_grid(launch, launch.params.jobs);
  }

  // Must make the first reservation, since the start of the workspace is what gets cleared.
  void finish_in_grid(Launch& launch) {
    ReductionParams& t = launch.params.reduction;
    if (t.shares == 1) return;
    t.tickets = reserve(launch.params.jobs / t.shares * i64(sizeof(u32)));
    schedule_.cleared_bytes = schedule_.workspace_bytes;
    t.partials = reserve(launch.params.jobs * 2 * real_bytes(launch.variant.type));
  }

  u64 reserve(i64 bytes) {
    const u64 address = kWorkspaceOrigin + schedule_.workspace_bytes;
    schedule_.workspace_bytes += ceil_div(bytes, kPackBytes) * kPackBytes;
    return address;
  }

  const Limits& limits_;
  const Tuning& tuning_;
  Schedule& schedule_;
};

}  // namespace

void make_schedule(const Plan& plan, const Limits& limits, const Tuning& tuning,
                   Schedule& schedule) {
  schedule.count = 0;
  schedule.workspace_bytes = schedule.cleared_bytes = 0;
  Scheduler scheduler(limits, tuning, schedule);
  if (plan.kernel == Kernel::triangle) return scheduler.move_triangles(plan);
  const Pass pass = make_pass(plan);
  if (pass.reduction == Reduction::none) {
    scheduler.write(pass);
  } else if (plan.grid_reduction) {
    scheduler.reduce(pass);
  } else {
    scheduler.sum_fibers(pass);
  }
}

Params bound_params(const Schedule& schedule, int launch, const KernelArgs& args, u64 workspace) {
  Params p = schedule.launches[launch].params;
  const auto in_workspace = [&](u64& address) {
    if (address != 0) address += workspace - kWorkspaceOrigin;
  };
  p.out.address = args.operands[kOut].address;
  if (args.reduction != Reduction::none) {
    in_workspace(p.reduction.partials);
    in_workspace(p.reduction.tickets);
  }
  if (launch > 0) {  // it reads the first one's partial sums
    in_workspace(p.x.address);
    return p;
  }
  p.x.address = args.operands[kX].address;
  p.y.address = args.operands[kY].address;
  p.alpha = args.scalar(0);
  p.beta = args.scalar(1);
  p.members = args.table;
  return p;
}

}  // namespace bx::gpu

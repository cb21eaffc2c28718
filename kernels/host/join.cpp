#include "host/join.hpp"

#include <algorithm>
#include <utility>

#include "host/kernels.hpp"
#include "host/launcher.hpp"
#include "host/threads.hpp"

namespace bx {
namespace {

constexpr i64 kTasksPerThread = 4;

// Calls run(range, memory) for each of a few shares of `count`.
void share_out(const JoinPlan& plan, i64 count, auto run) {
  const i64 tasks = plan.threads > 1 ? min(count, plan.threads * kTasksPerThread) : 1;
  for_each_task(tasks, plan.threads, [&](i64 task, char* memory) {
    run(Range{quotient(count * task, tasks), quotient(count * (task + 1), tasks)}, memory);
    if (plan.streams) kernels_for(plan.target.isa).fence_streams();
  });
}

void join_planes(const JoinPlan& plan, const Join& join) {
  const i64 records = plan.problem.axes[1].extent;
  const i64 groups = records / kLeastRecords;
  share_out(plan, groups, [&](Range share, char* /*memory*/) {
    const i64 end = share.end < groups ? share.end * kLeastRecords : records;
    kernels_for(plan.target.isa)
        .join_planes(join, {share.begin * kLeastRecords, end}, plan.streams);
  });
}

class Chunk {
 public:
  Chunk(const JoinPlan& plan, const Join& join, i64 number, char* memory)
      : plan_(plan), join_(join), axes_(plan.problem.axes), memory_(memory), out_(join.address) {
    for (int i = 0; i < rank(); ++i) {
      const i64 side = plan.sides[i];
      const i64 count = number > 0 ? ceil_div(axes_[i].extent, side) : 1;
      const i64 outer = quotient(number, count);
      first_[i] = (std::exchange(number, outer) - outer * count) * side;
      sides_[i] = min(side, axes_[i].extent - first_[i]);
      out_ += first_[i] * axes_[i].stride;
    }
  }

  void fill() const {
    const bool is_staged = plan_.method == JoinMethod::staged_chunks;
    const u64 stage = reinterpret_cast<u64>(memory_ + kThreadMemoryBytes - kJoinStageBytes);
    const i64 begin = first_[along()], end = begin + sides_[along()];
    const Piece* const last = join_.pieces + join_.count;
    const Piece* piece =
        std::partition_point(join_.pieces, last, [&](const Piece& p) { return p.end <= begin; });
    for (; piece < last && piece->begin < end; ++piece) {
      const Range part{max(piece->begin, begin), min(piece->end, end)};
      is_staged ? move<true>(*piece, part, stage) : move<false>(*piece, part, out_);
    }
    if (is_staged) turn(stage);
  }

 private:
  int rank() const { return plan_.problem.rank; }
  int along() const { return plan_.problem.along; }

  template <bool ToStage>
  BX_INLINE void move(const Piece& piece, Range part, u64 to) const {
    // In the order of the place, where the stage has the axis of the join last.
    const auto axis = [&](int place) {
      const int i = !ToStage || place < along() ? place : place + 1 < rank() ? place + 1 : along();
      return AxisOf<2>{
          i == along() ? part.end - part.begin : sides_[i],
          {ToStage ? plan_.stage_strides[i] : axes_[i].stride, piece.strides[axes_[i].number]}};
    };
    to += (part.begin - first_[along()]) * axis(ToStage ? rank() - 1 : along()).stride[0];
    u64 from = piece.address;
    for (int i = 0; i < rank(); ++i)
      from +=
          (i == along() ? part.begin - piece.begin : first_[i]) * piece.strides[axes_[i].number];

    const PieceRuns runs = runs_of(join_.element.size, piece.element.size, rank(), axis);
    const i64 bytes = runs.length * join_.element.size;
    const HostKernels& kernels = kernels_for(plan_.target.isa);
    if (piece.element == join_.element) {
      if (bytes > 0 && (runs.count <= kFewRuns || (runs.length > 1 && bytes >= kLeastRunBytes)))
        return kernels.copy_runs(to, from, runs, bytes, plan_.streams);
    } else if (piece.element.type != join_.element.type &&
               (bytes >= kLineBytes || runs.count == 1)) {
      return kernels.convert_runs({to, join_.element}, {from, piece.element}, runs, memory_);
    }
    Problem problem;
    start_move(join_.element, piece.element, join_.word, problem);
    problem.operands[kOut].misalignment = int(to & alignment_mask(kOut));
    problem.operands[kX].misalignment = int(from & alignment_mask(kX));
    for (int place = rank() - 1; place >= 0; --place) {
      const AxisOf<2> each = axis(place);
      if (each.extent > 1)
        problem.axes[problem.rank++] = {each.extent, {each.stride[0], each.stride[1]}};
    }
    run(problem, to & ~alignment_mask(kOut), from & ~alignment_mask(kX));
  }

  void turn(u64 stage) const {
    if (std::equal(sides_, sides_ + rank(), plan_.sides))
      return run_assignment(plan_.turn, moved(plan_.turn.plan.args, out_, stage), memory_);
    Problem problem;
    describe_turn(plan_, sides_, problem);
    run(problem, out_, stage);
  }

  [[gnu::noinline]] void run(const Problem& problem, u64 to, u64 from) const {
    Plan plan;
    make_plan(problem, true, plan);
    plan.args = moved(plan.args, to, from);
    run_once(plan_.target, plan, 1, memory_);
  }

  static KernelArgs moved(KernelArgs args, u64 to, u64 from) {
    args.operands[kOut].address += to;
    args.operands[kX].address += from;
    args.numbers[0] = one_in(args.type);
    return args;
  }

  // Shorter runs, and single elements, are gathered faster by a plan, unless they are too few to
  // repay making it.
  static constexpr i64 kLeastRunBytes = 4;
  static constexpr i64 kFewRuns = 512;

  const JoinPlan& plan_;
  const Join& join_;
  const JoinAxis* axes_;
  char* memory_;
  u64 out_;
  i64 first_[kMaxProblemRank];
  i64 sides_[kMaxProblemRank];
};

}  // namespace

void run_join(const JoinPlan& plan, const Join& join) {
  if (plan.method == JoinMethod::planes) return join_planes(plan, join);
  share_out(plan, plan.chunks, [&](Range share, char* memory) {
    for (i64 chunk = share.begin; chunk < share.end; ++chunk)
      Chunk(plan, join, chunk, memory).fill();
  });
}

}  // namespace bx

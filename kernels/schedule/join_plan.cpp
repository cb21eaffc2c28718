#include "schedule/join_plan.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "cpu/route.hpp"

namespace bx {
namespace {

constexpr i64 kChunkBytes = 128 * kKiB;           // it and its pieces share a second-level cache
constexpr i64 kStreamedChunkBytes = 4096 * kKiB;  // so that each piece is read for many pages
constexpr i64 kPartBytes = 4 * kKiB;              // of a piece in a chunk, to repay finding it
constexpr i64 kLongRunBytes = 256;
constexpr i64 kThinBytes = 8;         // shorter runs take longer to copy than to transpose
constexpr i64 kLeastThinPiece = 128;  // in elements, to repay a transpose

i64 volume(const JoinProblem& problem, int first, int end) {
  i64 count = 1;
  for (int i = first; i < end; ++i) count *= problem.axes[i].extent;
  return count;
}

i64 output_bytes(const JoinProblem& problem) {
  return volume(problem, 0, problem.rank) * problem.element.size;
}

// What a piece has of each of the output's rows, on average.
i64 run_bytes(const JoinProblem& problem) {
  return quotient(volume(problem, 0, problem.along + 1), problem.count) * problem.element.size;
}

bool suits_planes(const JoinPlan& plan) {
  const JoinProblem& problem = plan.problem;
  const int size = problem.element.size;
  return problem.are_planes != 0 && problem.count <= kMostPlanes && size <= 8 &&
         (size & (size - 1)) == 0 && problem.axes[0].stride == size &&
         problem.axes[1].stride == size * problem.count && problem.axes[1].extent >= kLeastRecords;
}

bool suits_stage(const JoinPlan& plan) {
  const JoinProblem& problem = plan.problem;
  const i64 run = run_bytes(problem);
  return (run < kThinBytes || (run == problem.element.size && run <= kLaneBytes)) &&
         volume(problem, problem.along + 1, problem.rank) >= kLeastThinPiece;
}

// Long rows that must be converted or turned are better off with the blocks of their own plans. But
// threads that took a small piece or two each would fight over the lines where pieces meet.
bool suits_chunks(const JoinPlan& plan) {
  const JoinProblem& problem = plan.problem;
  const bool are_few = plan.threads > 1 && problem.count <= 2LL * plan.threads &&
                       output_bytes(problem) / problem.count <= 2 * plan.target.thread_bytes;
  return problem.are_mostly_runs != 0 || run_bytes(problem) < (are_few ? kRunBytes : kLineBytes);
}

struct Candidate {
  JoinMethod method;
  bool needs_host;
  bool (*applies)(const JoinPlan& plan);
};

// The first that applies is taken.
constexpr Candidate kCandidates[] = {
    {JoinMethod::planes, true, suits_planes},
    {JoinMethod::staged_chunks, true, suits_stage},
    {JoinMethod::chunks, true, suits_chunks},
    {JoinMethod::staged_pieces, false, suits_stage},
    {JoinMethod::pieces, false, [](const JoinPlan& /*plan*/) { return true; }},
};

// Sides of about one length, which are whole lines even of single bytes if there is room.
i64 even_side(i64 extent, i64 room) {
  if (extent <= room) return extent;
  const i64 unit = room >= 2 * kLineBytes ? kLineBytes : 1;
  return round_up(ceil_div(extent, ceil_div(extent, max(room / unit * unit, 1LL))), unit);
}

// A chunk has whole rows, unless each piece would then have too little in it.
void cut_chunks(JoinPlan& plan) {
  const JoinProblem& problem = plan.problem;
  const bool passes_cache = plan.streams && run_bytes(problem) >= kAlignedRunBytes;
  const i64 most = passes_cache ? kStreamedChunkBytes : kChunkBytes;
  const i64 shares = (passes_cache ? 4LL : 2) * plan.threads;
  const i64 bytes = plan.threads > 1 ? min(most, output_bytes(problem) / shares) : most;
  const i64 least_rows = min(min(ceil_div(kPartBytes, run_bytes(problem)), bytes / kLongRunBytes),
                             volume(problem, problem.along + 1, problem.rank));
  i64 held = problem.element.size;
  for (int i = 0; i < problem.rank; ++i) {
    const i64 room = bytes / held / (i <= problem.along ? max(least_rows, 1LL) : 1);
    held *= plan.sides[i] = even_side(problem.axes[i].extent, room);
  }
}

void lay_out_stage(JoinPlan& plan) {
  const JoinProblem& problem = plan.problem;
  i64 stride = problem.element.size;
  for (int i = 0; i < problem.rank; ++i) {
    plan.stage_strides[i] = stride;
    if (i != problem.along) stride *= plan.sides[i];
  }
  // A gap keeps planes from sharing cache sets.
  const i64 pitch = plan.stage_strides[problem.along] = round_up(stride, kLineBytes) | kLineBytes;
  plan.sides[problem.along] = min(plan.sides[problem.along], kJoinStageBytes / pitch);
  Problem turn;
  describe_turn(plan, plan.sides, turn);
  make_device_plan(plan.target, turn, 1, plan.turn);
}

void list_axes(const Join& join, JoinProblem& problem) {
  problem.rank = 0;
  for (int number = join.rank - 1; number >= 0; --number) {
    if (join.extents[number] == 1) continue;
    int at = problem.rank++;
    for (; at > 0 && is_faster(join.strides[number], problem.axes[at - 1].stride); --at)
      problem.axes[at] = problem.axes[at - 1];
    problem.axes[at] = {join.extents[number], join.strides[number], number};
  }
}

void merge_axes(const Join& join, JoinProblem& problem) {
  const auto continues = [&](const JoinAxis& inner, const JoinAxis& outer) {
    return inner.number != join.along && outer.number != join.along &&
           outer.stride == inner.stride * inner.extent &&
           std::all_of(join.pieces, join.pieces + join.count, [&](const Piece& piece) {
             return piece.strides[outer.number] == piece.strides[inner.number] * inner.extent;
           });
  };
  int last = 0;
  for (int i = 1; i < problem.rank; ++i) {
    if (continues(problem.axes[last], problem.axes[i])) {
      problem.axes[last].extent *= problem.axes[i].extent;
    } else {
      problem.axes[++last] = problem.axes[i];
      if (problem.axes[last].number == join.along) problem.along = last;
    }
  }
  problem.rank = last + 1;
}

}  // namespace

void start_move(const Element& to, const Element& from, int word, Problem& problem) {
  std::memset(&problem, 0, offsetof(Problem, axes));
  problem.operands[kOut].element = to;
  problem.operands[kX].element = from;
  problem.type = compute_type(to.type, from.type);
  problem.word = word;
  problem.terms = problem.alpha_is_one = 1;
}

void describe_turn(const JoinPlan& plan, const i64* sides, Problem& problem) {
  const JoinProblem& join = plan.problem;
  start_move(join.element, join.element, join.word, problem);
  problem.table_offset_bits = join.misalignment;
  for (int i = join.rank - 1; i >= 0; --i) {
    problem.table_offset_bits |= int(join.axes[i].stride & alignment_mask(kX));
    if (sides[i] > 1)
      problem.axes[problem.rank++] = {sides[i], {join.axes[i].stride, plan.stage_strides[i]}};
  }
}

void describe_join(const Join& join, JoinProblem& problem) {
  problem.element = join.element;
  problem.word = join.word;
  problem.misalignment = int(join.address & alignment_mask(kX));
  problem.count = join.count;
  problem.along = 0;
  list_axes(join, problem);
  merge_axes(join, problem);

  const i64 cell = volume(problem, 0, problem.along) * join.element.size;
  i64 length_in_runs = 0;
  bool are_planes = problem.rank == 2 && problem.along == 0;
  for (const Piece& piece : std::span(join.pieces, join.count)) {
    const i64 length = piece.end - piece.begin;
    const PieceRuns runs = runs_of(join.element.size, piece.element.size, problem.rank, [&](int i) {
      const JoinAxis& axis = problem.axes[i];
      return AxisOf<2>{i == problem.along ? length : axis.extent,
                       {axis.stride, piece.strides[axis.number]}};
    });
    const bool is_moved = piece.element == join.element;
    if (is_moved && runs.length * join.element.size >= min(length * cell, kLongRunBytes))
      length_in_runs += length;
    are_planes &= is_moved && length == 1 && runs.from_pitch == join.element.size;
  }
  problem.are_planes = short(are_planes);
  problem.are_mostly_runs = short(length_in_runs > join.extents[join.along] / 2);
}

void make_join_plan(const Target& target, const JoinProblem& problem, int threads, JoinPlan& plan) {
  plan.target = target;
  plan.threads = threads;
  std::memcpy(&plan.problem, &problem, offsetof(JoinProblem, axes));
  std::copy_n(problem.axes, problem.rank, plan.problem.axes);
  plan.method =
      std::ranges::find_if(kCandidates, [&](const Candidate& candidate) {
        return (target.family == Family::host || !candidate.needs_host) && candidate.applies(plan);
      })->method;
  if (!plan.is_one_launch()) return;

  plan.streams = fills_cache(output_bytes(problem), 2, target.processor) &&
                 target.processor.prefers_cached_stores == 0 &&
                 plan.method != JoinMethod::staged_chunks;
  cut_chunks(plan);
  if (plan.method == JoinMethod::staged_chunks) lay_out_stage(plan);
  plan.chunks = 1;
  for (int i = 0; i < problem.rank; ++i)
    plan.chunks *= ceil_div(problem.axes[i].extent, plan.sides[i]);
}

}  // namespace bx

// One plan for a whole join. The host cuts the output into chunks, and a thread fills a chunk from
// all the pieces that meet it, so each line of the output is written once. Pieces too thin to move
// as they lie are first laid side by side in a stage, which one transpose turns into the chunk:
//
//     r r r r -->  r r r r
//     g g g g -->  g g g g  -->  r g b r g b r g b r g b
//     b b b b -->  b b b b
#pragma once

#include "schedule/device_plan.hpp"

namespace bx {

// The end of a thread's private memory.
constexpr i64 kJoinStageBytes = 192 * kKiB;

// A run this long repays two partial lines, and the rest is stored or streamed by whole ones.
constexpr i64 kAlignedRunBytes = kKiB;

// It is aligned, not empty, and shares no memory with the output.
struct Piece {
  u64 address;
  const i64* strides;
  i64 begin, end;  // along the axis of the join
  Element element;
};

// A call's operands. All have the output's extents, but along the axis of the join.
struct Join {
  u64 address;
  const i64* extents;
  const i64* strides;
  int rank;
  int along;
  Element element;
  int word;  // see Problem
  const Piece* pieces;
  i64 count;
};

struct JoinAxis {
  i64 extent;
  i64 stride;  // of the output
  i64 number;  // among the call's axes, and so of each piece's stride
};

// What a plan may know of a join. Compared as bytes, up to its last axis.
struct JoinProblem {
  Element element;
  int word;
  int misalignment;  // of the output, within a lane
  int rank;
  int along;
  short are_planes;  // each piece is one plain run, with one element for each of the output's rows
  short are_mostly_runs;  // which need no conversion: see `runs_of`
  i64 count;
  // The output's fastest comes first. Those that all operands step through as one are merged.
  JoinAxis axes[kMaxProblemRank];
};

enum class JoinMethod : int {
  planes,         // a few become records in the registers (host only)
  staged_chunks,  // (host only)
  chunks,         // (host only)
  staged_pieces,  // the caller copies each piece to a stage as large as the output, and then that
  pieces,         // the caller copies each piece, or each group of like ones
};

constexpr int kMostPlanes = 4;
constexpr i64 kLeastRecords = 64;  // what the widest registers join at once

struct JoinPlan {
  Target target;
  JoinProblem problem;
  JoinMethod method;
  int threads;
  bool streams;
  i64 chunks;
  i64 sides[kMaxProblemRank];          // of a chunk
  i64 stage_strides[kMaxProblemRank];  // its planes lie one after another
  DevicePlan turn;                     // of a whole chunk, from the stage

  bool is_one_launch() const { return method <= JoinMethod::chunks; }
};

// A part of a piece that is only some runs, at two pitches. `length` is 0 for any other.
struct PieceRuns {
  i64 length;
  i64 count;
  i64 to_pitch;
  i64 from_pitch;
};

// `axis(i)` is the part's i-th, fastest first, with the strides of its place and its own.
BX_INLINE PieceRuns runs_of(int to_size, int from_size, int rank, auto axis) {
  PieceRuns runs{1, 1, 0, 0};
  for (int i = 0; i < rank; ++i) {
    const AxisOf<2> next = axis(i);
    if (next.extent == 1) continue;
    if (runs.count > 1) return {};
    if (next.stride[0] == runs.length * to_size && next.stride[1] == runs.length * from_size) {
      runs.length *= next.extent;
    } else {
      runs = {runs.length, next.extent, next.stride[0], next.stride[1]};
    }
  }
  return runs;
}

// A copy or a conversion, with no axes yet.
void start_move(const Element& to, const Element& from, int word, Problem& problem);

// From the stage to a chunk with those sides, wherever that begins.
void describe_turn(const JoinPlan& plan, const i64* sides, Problem& problem);

// For at least two pieces, and an output that memory can hold.
void describe_join(const Join& join, JoinProblem& problem);

void make_join_plan(const Target& target, const JoinProblem& problem, int threads, JoinPlan& plan);

// As the other `plan_for`.
std::shared_ptr<const JoinPlan> plan_for(const Target& target, const Join& join);

}  // namespace bx

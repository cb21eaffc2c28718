#include "plan/box.hpp"

#include <algorithm>

namespace bx {
namespace {

// An operand's run takes its axes, fastest first, up to the first that the box cuts.
struct Run {
  i64 length;
  int cut;  // that axis, or -1
};

Run run_of(const Axis* axes, int rank, const int* sides, int operand) {
  const auto step = [&](int i) { return magnitude(axes[i].stride[operand]); };
  Run run{1, -1};
  for (int i = 0; i < rank; ++i) {
    const bool is_cut = sides[i] < axes[i].extent && step(i) != 0;
    if (is_cut && (run.cut < 0 || step(i) < step(run.cut))) run.cut = i;
  }
  for (int i = 0; i < rank; ++i) {
    if (i == run.cut || (step(i) != 0 && (run.cut < 0 || step(i) < step(run.cut))))
      run.length *= sides[i];
  }
  return run;
}

// Doubles a side. An axis that would be left with a short remainder is taken whole, and one that
// has no room to double takes what there is.
i64 longer_side(i64 side, i64 extent, i64 room, int grain) {
  if (extent <= min(3 * side, room)) return extent;
  return 2 * side <= room ? 2 * side : max(side, room / grain * grain);
}

}  // namespace

i64 shortest_run(const Axis* axes, int rank, int operands, i64 volume) {
  int sides[kMaxRank];
  choose_box(axes, rank, {{1, 1, operands > kY}, volume, 1}, sides);
  for (int o = 0; o < operands; ++o) volume = min(volume, run_of(axes, rank, sides, o).length);
  return volume;
}

void choose_box(const Axis* axes, int rank, const BoxGoal& goal, int* sides) {
  i64 shares[] = {goal.runs[kOut], goal.runs[kX], goal.runs[kY]};
  i64 whole = 1;
  for (int i = 0; i < rank; ++i) {
    whole *= axes[i].extent;
    sides[i] = int(min(axes[i].extent, goal.volume));
  }
  if (whole <= goal.volume) return;

  i64 volume = 1;
  std::fill_n(sides, rank, 1);
  const auto grain_of = [&](const Run& run) {
    return run.length == sides[run.cut] && run.length >= goal.grain ? goal.grain : 1;
  };

  while (true) {
    // The operand that is furthest behind grows next.
    int behind = -1;
    Run run{};
    for (int operand = 0; operand < kArrays; ++operand) {
      if (shares[operand] == 0) continue;
      const Run other = run_of(axes, rank, sides, operand);
      if (other.cut >= 0 &&
          (behind < 0 || other.length * shares[behind] < run.length * shares[operand])) {
        behind = operand;
        run = other;
      }
    }
    if (behind < 0 || (volume >= goal.enough && run.length >= shares[behind])) break;
    const i64 others = volume / sides[run.cut];
    const i64 side =
        longer_side(sides[run.cut], axes[run.cut].extent, goal.volume / others, grain_of(run));
    if (side == sides[run.cut]) shares[behind] = 0;
    sides[run.cut] = int(side);
    volume = others * side;
  }

  // The cut axes are evened out, each in the coarsest grain that any operand wants.
  int grains[kMaxRank];
  std::fill_n(grains, rank, 0);
  for (int operand = 0; operand < kArrays; ++operand) {
    const Run run = run_of(axes, rank, sides, operand);
    if (run.cut >= 0) grains[run.cut] = max(grains[run.cut], grain_of(run));
  }
  for (int i = 0; i < rank; ++i) {
    if (grains[i] == 0) continue;
    const i64 even = ceil_div(axes[i].extent, ceil_div(axes[i].extent, sides[i]));
    sides[i] = int(min<i64>(sides[i], round_up(even, grains[i])));
  }
}

}  // namespace bx

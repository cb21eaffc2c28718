// A tile of any rank. Memory is fast only in long runs, and an operand's fastest axis may be short,
// so a tile takes as many of each operand's axes as it needs. To reverse 48 x 28 x 28 x 28 x 48:
//
//     axis    a   b   c   d   e        the output runs along a b c d e, the input along e d c b a
//     side   48   1   1  14  48        so the tile is 48 long in one and 48 * 14 in the other
//
// Nothing is special about an axis that several operands want, or about a third operand.
#pragma once

#include "plan/plan.hpp"

namespace bx {

struct BoxGoal {
  // The operands' runs grow in these proportions. One that is 0 has no say.
  i64 runs[kArrays];
  i64 volume;  // in elements; never exceeded
  // Where an operand's fastest axis is cut, the side is a multiple of this power of two if it fits.
  int grain;
  // From this volume on, the box stops growing once the runs are as long as the numbers above.
  i64 enough = 1LL << 62;
};

// Fills sides[0, rank). The sides divide their axes about evenly, so the last box is seldom thin.
void choose_box(const Axis* axes, int rank, const BoxGoal& goal, int* sides);

// In elements, in the best box of that volume for the first few operands.
i64 shortest_run(const Axis* axes, int rank, int operands, i64 volume);

}  // namespace bx

// Lays out one operand's stage: which axes make up its runs, and where in local memory those go.
#pragma once

#include "gpu/block.hpp"

namespace bx::gpu {

struct Layout {
  Stage stage;            // but for its radix, table and cut, and as if it began at offset 0
  int strides[kMaxAxes];  // the stride of each axis in the stage
  AxisList outer;         // the axes that number the runs
  int end_axis;           // the slowest in a run, or -1
  int bytes;
};

// `avoids_conflicts` spends a few microseconds on the spacing that suits local memory's banks best.
Layout lay_out(const Pass& pass, const Block& block, int operand, bool avoids_conflicts);

}  // namespace bx::gpu

// What a thread keeps in its private memory, since its stack may be small. Nothing here has a
// constructor: a small call touches only the few lines that it uses.
#pragma once

#include "cpu/copier.hpp"
#include "cpu/writer.hpp"

namespace bx::BX_TARGET {

struct Workspace {
  // Each for two terms and the output.
  Lookahead aheads[3];
  Copier copiers[3];
  Writer writer;
  alignas(kLineBytes) char buffers[48 * 1024];  // a conversion's
  // The writer may read a line beyond either end of a stage.
  alignas(kLineBytes) char stages[kLineBytes + kStageBytes + kLineBytes];
};

static_assert(sizeof(Workspace) <= kThreadMemoryBytes);

}  // namespace bx::BX_TARGET

// What a thread keeps in its private memory, since its stack may be small. Nothing here has a
// constructor: a small call touches only the few lines that it uses.
#pragma once

#include "cpu/copier.hpp"
#include "cpu/writer.hpp"

namespace bx::BX_TARGET {

constexpr i64 kBufferBytes = 48LL * 1024;

template <int Cell>
struct Workspace {
  // Each for two terms and the output.
  Lookahead aheads[3];
  Copier<Cell> copiers[3];
  Lookahead idle;
  Writer writer;
  alignas(kLineBytes) char buffers[kBufferBytes];  // a conversion's
  // The writer may read a line beyond either end of a stage.
  alignas(kLineBytes) char stages[kLineBytes + kStageBytes + kLineBytes];
};

static_assert(sizeof(Workspace<kAnyCell>) <= kThreadMemoryBytes);

}  // namespace bx::BX_TARGET

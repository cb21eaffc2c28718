// What a thread keeps in its private memory, since its stack may be small. Nothing here has a
// constructor: a small call touches only the few lines that it uses.
#pragma once

#include "cpu/copier.hpp"
#include "cpu/evaluator.hpp"
#include "cpu/writer.hpp"

namespace bx::BX_TARGET {

template <int Cell>
struct Workspace {
  Prefetcher prefetchers[kOperands];  // a scale's stays idle: it is small, or costs as much anyway
  Copier<Cell> copiers[kOperands];
  Writer writer;
  alignas(kLineBytes) EvaluatorBuffers buffers;
  alignas(kLineBytes) char stages[kStageBytes];
  char overread[kLineBytes * sizeof(double)];  // see lines.hpp
};

static_assert(sizeof(Workspace<kAnyCell>) <= kThreadMemoryBytes);

}  // namespace bx::BX_TARGET

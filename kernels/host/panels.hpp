// A dense, non-square transpose in place, with less than an eighth of the matrix as workspace.
#pragma once

#include "host/dense_batch.hpp"
#include "host/launcher.hpp"

namespace bx {

// A panel and the rest are each at most this fraction of a long side that is no shorter.
constexpr i64 kLeastPanels = 32;

i64 panels_workspace_bytes(const DenseBatch& batch);

void transpose_by_panels(const DenseBatch& batch, const Target& target, char* workspace);

}  // namespace bx

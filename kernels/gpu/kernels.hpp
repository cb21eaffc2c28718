// The GPU family's entry point, shared by SYCL and CUDA.
//
// A work-group takes one block at a time: a box with an extent along every axis, chosen so that
// each operand's part of it is made of long runs of memory. Each operand has a stage in local
// memory, which holds those runs as they lie, down to their offsets within 16 bytes.
//
//      x  --fill-->  x's stage  --+
//                                 +--element by element-->  out's stage  --drain-->  out
//      y  --fill-->  y's stage  --+
//
// Filling and draining (stage.hpp) know nothing of elements: they move aligned 16-byte packs, at
// any pitch. The step between (combine.hpp) knows nothing of global memory, or of edges. So one
// body serves copies, transposes, narrow shapes, batches of small matrices and any permutation.
// A norm (norm.hpp) fills the same stages, and tallies them. Triangles (triangles.hpp) do not: a
// packed row has no pitch.
//
// A launcher supplies the work-item type:
//
// clang-format off
//   id(), group_size(), group(), groups()                 in a one-dimensional grid
//   sub_id(), sub_group_size(), sub_group()               sub-groups are full, and a power of two in size
//   load<Bytes>(address), store(address, pack)            global memory, aligned to Bytes, in one access
//   load_local<Bytes>(offset), store_local(offset, pack)  the same, local
//   barrier()                 orders local and global memory within the group
//   fence()                   orders global memory within the device
//   increment(address)        of a u32, atomically; returns the old value
//   shuffle_xor(value, mask)  within the sub-group
//   divide, sqrt, widen_half, round_to_half, round_to_bfloat
// clang-format on
#pragma once

#include "gpu/combine.hpp"
#include "gpu/norm.hpp"
#include "gpu/triangles.hpp"

namespace bx::gpu {

template <Variant V, class Item>
BX_INLINE void run_variant(const Item& item, const Params& params) {
  if constexpr (V.body == Body::norm) {
    norm<V>(item, params);
  } else if constexpr (V.body == Body::triangle) {
    move_triangles<V.size>(item, params);
  } else {
    combine<V>(item, params);
  }
}

}  // namespace bx::gpu

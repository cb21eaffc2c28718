// The GPU family's entry point, shared by SYCL and CUDA. A launcher supplies the work-item type:
//
//   id(), group_size(), group(), groups()      in a one-dimensional grid
//   lane(), lanes(), sub_group(), sub_groups() sub-groups are full, and a power of two in size
//   load<Bytes>(address), store(address, pack) global memory, aligned to Bytes, in one access
//   load_local<Bytes>(offset), store_local(offset, pack)                         the same, local
//   barrier()                 orders local and global memory within the group
//   fence()                   orders global memory within the device
//   increment(address)        of a u32, atomically; returns the old value
//   shuffle_xor(value, mask)  within the sub-group
//   opaque(value)             the same int or u64, as far as the optimiser knows a new one
//   sqrt, widen_half, round_to_half
#pragma once

#include "gpu/combine.hpp"
#include "gpu/norm.hpp"

namespace bx::gpu {

template <Variant V, class Item>
BX_INLINE void run(const Item& item, const Params& params) {
  if constexpr (V.body == Body::combine) {
    combine<V>(item, params);
  } else if constexpr (V.body == Body::swap) {
    swap<V>(item, params);
  } else if constexpr (V.body == Body::reduce) {
    reduce<V>(item, params);
  } else {
    line_sums<V>(item, params);
  }
}

}  // namespace bx::gpu

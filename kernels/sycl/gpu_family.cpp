// The gpu family's SYCL kernels.
#include <sycl/sycl.hpp>
#include <utility>

#include "gpu/kernels.hpp"
#include "gpu/variants.hpp"
#include "sycl/arguments.hpp"
#include "sycl/free_kernel.hpp"
#include "sycl/gpu_item.hpp"

namespace bx::gpu {

#ifdef __NVPTX__
#define BX_SUB_GROUP
#else
#define BX_SUB_GROUP                 \
  SYCL_EXT_ONEAPI_FUNCTION_PROPERTY( \
      (sycl::ext::oneapi::experimental::sub_group_size<kIntelSubGroup>))
#endif

// The compiler ignores a sub-group size unless it comes first.
template <int Index>
BX_SUB_GROUP BX_KERNEL void gpu_variant(Params params, SyclItem::LocalMemory local) {
  run_variant<kVariants[Index]>(SyclItem(this_item(), local), params);
}

// For both families: dpctl's own memset can't wait for an event.
BX_KERNEL void clear_bytes(ClearArgs args) {
  const u64 items = this_item().get_global_range(0);
  for (u64 at = this_item().get_global_id(0); at < args.bytes; at += items) {
    reinterpret_cast<u8*>(args.address)[at] = 0;
  }
}

// Never called: it names every instance.
void instantiate() {
  []<int... Index>(std::integer_sequence<int, Index...>) {
    ((void)&gpu_variant<Index>, ...);
  }(std::make_integer_sequence<int, kVariants.size()>());
}

}  // namespace bx::gpu

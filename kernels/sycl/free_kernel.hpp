// Kernels are free functions, whose arguments any runtime can set. The launcher finds one by its
// name and its template parameters, which must be `int`. Taking an instance's address builds it.
#pragma once

#include <sycl/sycl.hpp>

#include "plan/args.hpp"

#define BX_KERNEL \
  SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((sycl::ext::oneapi::experimental::nd_range_kernel<1>))

namespace bx {

BX_INLINE sycl::nd_item<1> this_item() {
  return sycl::ext::oneapi::this_work_item::get_nd_item<1>();
}

}  // namespace bx

// Hands out the kernels that are linked beside it. Only builds with NVIDIA code or the device
// sanitizer have this library, and it alone needs the SYCL runtime of its own compiler.
#include <string_view>
#include <sycl/sycl.hpp>

#include "sycl/device_code.hpp"

namespace bx {

dpctl::Ref bx_linked_kernel(dpctl::Ref context, dpctl::Ref device, const char* name) {
  for (const sycl::kernel_id& id : sycl::get_kernel_ids()) {
    if (std::string_view(id.get_name()).find(name) == std::string_view::npos) continue;
    const auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(
        *static_cast<sycl::context*>(context), {*static_cast<sycl::device*>(device)}, {id});
    return new sycl::kernel(bundle.get_kernel(id));
  }
  return nullptr;
}

}  // namespace bx

#include "sycl/device_code.hpp"

#include <dlfcn.h>

namespace bx {
namespace {

using dpctl::api;
using dpctl::Ref;

// The device sanitizer watches only the programs that the SYCL runtime has built itself.
#ifdef BX_SYCL_SANITIZE
constexpr bool kIsSanitized = true;
#else
constexpr bool kIsSanitized = false;
#endif

// Without it, a float32 quotient may be 2.5 ulp off.
constexpr const char* kBuildOptions = "-cl-fp32-correctly-rounded-divide-sqrt";

std::string beside_this_library(const char* file) {
  Dl_info library;
  dladdr(reinterpret_cast<void*>(&beside_this_library), &library);
  const std::string path = library.dli_fname;
  return path.substr(0, path.rfind('/') + 1) + file;
}

}  // namespace

// dpctl loads SPIR-V on OpenCL and Level Zero only.
bool needs_linked_code(Ref device) {
  return kIsSanitized || api().Device_GetBackend(device) == dpctl::kCudaBackend;
}

Ref compile_kernel(Ref context, Ref device, const KernelCode& code) {
  const dpctl::Owned bundle(
      api().KernelBundle_CreateFromSpirv(context, device, code.spirv.data(), code.spirv.size(),
                                         kBuildOptions, 0, nullptr),
      api().KernelBundle_Delete);
  const Ref compiled = dpctl::checked(bundle.get(), "compile it");
  return dpctl::checked(api().KernelBundle_GetKernel(compiled, code.symbol.c_str()), "find it");
}

Ref linked_kernel(Ref context, Ref device, const std::string& name) {
  void* library = dlopen(beside_this_library("libblas_ext_linked.so").c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  const auto find =
      reinterpret_cast<decltype(&bx_linked_kernel)>(dlsym(library, "bx_linked_kernel"));
  return dpctl::checked(find(context, device, name.c_str()), "find it");
}

}  // namespace bx

#include "sycl/device_code.hpp"

#include <dlfcn.h>

#include <fstream>
#include <stdexcept>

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

std::string beside_this_library(const char* file) {
  Dl_info library;
  dladdr(reinterpret_cast<void*>(&beside_this_library), &library);
  const std::string path = library.dli_fname;
  return path.substr(0, path.rfind('/') + 1) + file;
}

struct Module {
  std::string symbol;
  std::string code;
};

// tools/spirv.py writes these files, and describes them.
Module read_module(const std::string& name) {
  for (const char* family : {"cpu_family.kernels", "gpu_family.kernels"}) {
    std::ifstream file(beside_this_library(family), std::ios::binary);
    std::string symbol;
    for (unsigned bytes = 0; (file >> symbol >> bytes).ignore(); file.seekg(bytes, std::ios::cur)) {
      if (symbol.find(name) == std::string::npos) continue;
      std::string code(bytes, 0);
      if (file.read(code.data(), bytes)) return {symbol, code};
    }
  }
  throw std::runtime_error("no SPIR-V for " + name + " in " + beside_this_library("") +
                           "; reinstall blas_ext");
}

Ref from_spirv(Ref context, Ref device, const std::string& name) {
  const auto [symbol, code] = read_module(name);
  const dpctl::Owned bundle(
      api().KernelBundle_CreateFromSpirv(context, device, code.data(), code.size(), ""),
      api().KernelBundle_Delete);
  return api().KernelBundle_GetKernel(dpctl::checked(bundle.get(), "compile it"), symbol.c_str());
}

Ref from_linked_library(Ref context, Ref device, const std::string& name) {
  void* library = dlopen(beside_this_library("libblas_ext_linked.so").c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  const auto find =
      reinterpret_cast<decltype(&bx_linked_kernel)>(dlsym(library, "bx_linked_kernel"));
  return find(context, device, name.c_str());
}

}  // namespace

Ref load_kernel(Ref context, Ref device, const std::string& name) {
  // dpctl loads SPIR-V on OpenCL and Level Zero only.
  const bool is_linked = kIsSanitized || api().Device_GetBackend(device) == dpctl::kCudaBackend;
  const auto load = is_linked ? from_linked_library : from_spirv;
  return dpctl::checked(load(context, device, name), "find it");
}

}  // namespace bx

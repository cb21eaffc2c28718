// Names a kernel, and makes one for a device from SPIR-V or from linked code.
#pragma once

#include <stdexcept>
#include <string>

#include "sycl/dpctl.hpp"

namespace bx {

// The part of a kernel's mangled symbol that tells it from all others: function<parameters...>.
template <class... Int>
std::string kernel_name(const std::string& function, Int... parameters) {
  std::string name = std::to_string(function.size()) + function;
  if (sizeof...(parameters) > 0) name += 'I';
  ((name += "Li" + std::to_string(int(parameters)) + 'E'), ...);
  return name + 'E';
}

struct KernelCode {
  std::string name;
  std::string symbol;
  std::string spirv;
  std::string binary;  // the OpenCL driver's, from an earlier process, or empty
  bool wants_binary;
};

bool needs_linked_code(dpctl::Ref device);

// Each returns a new kernel, and takes up to seconds.
dpctl::Ref compile_kernel(dpctl::Ref context, dpctl::Ref device, const KernelCode& code);
dpctl::Ref linked_kernel(dpctl::Ref context, dpctl::Ref device, const std::string& name);

// The one function of linked.cpp, for code that dpctl can't load. Null if there is no such kernel.
extern "C" [[gnu::visibility("default")]] dpctl::Ref bx_linked_kernel(dpctl::Ref context,
                                                                      dpctl::Ref device,
                                                                      const char* name);

}  // namespace bx

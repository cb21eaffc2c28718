// Finds a kernel's code in the files beside this library, and has a device compile it.
#pragma once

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

// Returns a new kernel. It takes up to seconds.
dpctl::Ref load_kernel(dpctl::Ref context, dpctl::Ref device, const std::string& name);

// The one function of linked.cpp, for code that dpctl can't load. Null if there is no such kernel.
extern "C" [[gnu::visibility("default")]] dpctl::Ref bx_linked_kernel(dpctl::Ref context,
                                                                      dpctl::Ref device,
                                                                      const char* name);

}  // namespace bx

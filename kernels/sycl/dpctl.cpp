#include "sycl/dpctl.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace bx::dpctl {

void* look_up(const char* name, const char* library) {
  void* loaded = dlopen(library, RTLD_NOW | RTLD_NOLOAD);
  if (void* found = loaded != nullptr ? dlsym(loaded, name) : nullptr) return found;
  throw std::runtime_error(std::string("this dpctl lacks ") + name + ", which 0.21 and 0.22 have");
}

const Api& api() {
  static const Api functions;
  return functions;
}

Ref checked(Ref result, const char* action) {
  if (result != nullptr) return result;
  throw std::runtime_error(std::string("dpctl could not ") + action +
                           "; with DPCTL_VERBOSITY=warning it says why");
}

}  // namespace bx::dpctl

#include "sycl/dpctl.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace bx::dpctl {

namespace {
RuntimeSymbols runtime_symbols;
}

void* look_up(const char* name, const char* library) {
  void* loaded = dlopen(library, RTLD_NOW | RTLD_NOLOAD);
  return loaded != nullptr ? dlsym(loaded, name) : nullptr;
}

void* required(const char* name) {
  if (void* found = look_up(name, "libDPCTLSyclInterface.so")) return found;
  throw std::runtime_error(std::string("this dpctl lacks ") + name + "; dpctl 0.21 and 0.22 work");
}

void use_symbols(const RuntimeSymbols& found) { runtime_symbols = found; }

const RuntimeSymbols& symbols() { return runtime_symbols; }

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

// What the queues of one device and context share.
#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "sycl/arguments.hpp"
#include "sycl/device_code.hpp"

namespace bx {

// It is never freed: a launch or a daemon thread may still be using it at exit, and dpctl's order
// manager keeps every context alive anyway.
class DeviceState {
 public:
  DeviceState(dpctl::Ref context, dpctl::Ref device) : context_(context), device_(device) {}

  static DeviceState& of(dpctl::Ref queue);

  // Null if the kernel needs `load` first.
  dpctl::Ref kernel(const std::string& name);

  // Returns the driver's binary, if that is wanted and this very call has compiled it.
  std::string load(const KernelCode& code);

  MemoryPool memory_pool(dpctl::Ref queue, int compute_units);

 private:
  struct Kernel {
    std::mutex mutex;  // its own, so that a compilation holds up only those who need its result
    dpctl::Ref loaded = nullptr;
  };

  Kernel& named(const std::string& name);

  dpctl::Ref context_;
  dpctl::Ref device_;
  std::mutex mutex_;
  std::unordered_map<std::string, Kernel> kernels_;
  MemoryPool pool_{};
};

// The library's entry to DeviceState::load. It takes up to seconds.
[[gnu::visibility("default")]] std::string sycl_load_kernel(void* queue, const KernelCode& code);

}  // namespace bx

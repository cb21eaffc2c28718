#include "sycl/device_state.hpp"

#include <list>
#include <new>
#include <span>

#include "sycl/opencl.hpp"

namespace bx {

using dpctl::api;
using dpctl::Owned;
using dpctl::Ref;

DeviceState& DeviceState::of(Ref queue) {
  static std::mutex mutex;
  static auto& known = *new std::list<DeviceState>;
  Owned context(api().Queue_GetContext(queue), api().Context_Delete);
  Owned device(api().Queue_GetDevice(queue), api().Device_Delete);
  const std::scoped_lock lock(mutex);
  for (DeviceState& state : known) {
    if (api().Context_AreEq(state.context_, context.get()) &&
        api().Device_AreEq(state.device_, device.get())) {
      return state;
    }
  }
  return known.emplace_back(context.release(), device.release());
}

DeviceState::Kernel& DeviceState::named(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  return kernels_[name];
}

Ref DeviceState::kernel(const std::string& name) {
  Kernel& kernel = named(name);
  const std::scoped_lock loading(kernel.mutex);
  if (kernel.loaded == nullptr && needs_linked_code(device_))
    kernel.loaded = linked_kernel(context_, device_, name);
  return kernel.loaded;
}

std::string DeviceState::load(const KernelCode& code) {
  Kernel& kernel = named(code.name);
  const std::scoped_lock loading(kernel.mutex);
  if (kernel.loaded == nullptr && !code.binary.empty()) {
    kernel.loaded = opencl::kernel_from(code.binary, code.symbol, context_);
  }
  if (kernel.loaded != nullptr) return {};
  kernel.loaded = compile_kernel(context_, device_, code);
  return code.wants_binary ? opencl::binary_of(kernel.loaded, device_) : std::string();
}

MemoryPool DeviceState::memory_pool(Ref queue, int compute_units) {
  const std::scoped_lock lock(mutex_);
  if (pool_.count == 0) {
    // Calling threads run work-items too, and with spares two threads seldom want the same one.
    // Those that nobody borrows cost only address space.
    const u64 count = 4ULL * compute_units;
    auto* memories = static_cast<ThreadMemory*>(
        api().aligned_alloc_shared(alignof(ThreadMemory), count * sizeof(ThreadMemory), queue));
    if (memories == nullptr) throw std::bad_alloc();
    for (ThreadMemory& memory : std::span(memories, count)) memory.is_taken = 0;
    pool_ = {reinterpret_cast<u64>(memories), count};
  }
  return pool_;
}

std::string sycl_load_kernel(void* queue, const KernelCode& code) {
  return DeviceState::of(queue).load(code);
}

}  // namespace bx

#include "sycl/sequence.hpp"

#include <list>
#include <mutex>
#include <new>
#include <unordered_map>

#include "sycl/device_code.hpp"

namespace bx {

using dpctl::api;
using dpctl::checked;
using dpctl::Owned;
using dpctl::Ref;

// What the queues of one device and context share. It is never freed: a launch or a daemon thread
// may still be using it at exit, and dpctl's order manager keeps every context alive anyway.
class DeviceState {
 public:
  DeviceState(Ref context, Ref device) : context_(context), device_(device) {}

  static DeviceState& of(Ref queue) {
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

  Ref kernel(const std::string& name) {
    std::unique_lock lock(mutex_);
    Kernel& kernel = kernels_[name];
    lock.unlock();  // so that a compilation holds up only those who need its result
    const std::scoped_lock loading(kernel.mutex);
    if (kernel.loaded == nullptr) kernel.loaded = load_kernel(context_, device_, name);
    return kernel.loaded;
  }

  MemoryPool memory_pool(Ref queue, int compute_units) {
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

 private:
  struct Kernel {
    std::mutex mutex;
    Ref loaded = nullptr;
  };

  Ref context_;
  Ref device_;
  std::mutex mutex_;
  std::unordered_map<std::string, Kernel> kernels_;
  MemoryPool pool_{};
};

Sequence::Sequence(Ref queue, std::span<const Ref> after)
    : queue_(queue),
      after_(after),
      device_(DeviceState::of(queue)),
      last_(nullptr, api().Event_Delete) {}

void Sequence::launch(const std::string& kernel, const Grid& grid, const void* args,
                      std::size_t bytes) {
  const Owned block(api().RawKernelArg_Create(args, bytes), api().RawKernelArg_Delete);
  const Owned local(grid.local_bytes > 0 ? api().WorkGroupMemory_Create(grid.local_bytes) : nullptr,
                    api().WorkGroupMemory_Delete);
  const Ref arguments[] = {checked(block.get(), "copy its arguments"), local.get()};
  constexpr int kKinds[] = {dpctl::kRawArgument, dpctl::kWorkGroupMemoryArgument};
  const std::size_t group_size = grid.group_size;
  const std::size_t items = grid.groups * group_size;
  const Ref last = last_.get();
  const std::span<const Ref> after = last_ ? std::span(&last, 1) : after_;
  Ref event =
      api().Queue_SubmitNDRange(device_.kernel(kernel), queue_, arguments, kKinds, local ? 2 : 1,
                                &items, &group_size, 1, after.data(), after.size());
  last_.reset(checked(event, "submit it"));
}

MemoryPool Sequence::memory_pool(int compute_units) {
  return device_.memory_pool(queue_, compute_units);
}

Ref Sequence::finish() {
  if (last_) return last_.release();
  return checked(api().Queue_SubmitBarrierForEvents(queue_, after_.data(), after_.size()),
                 "submit a barrier");
}

}  // namespace bx

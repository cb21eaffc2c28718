#include "sycl/sequence.hpp"

#include "sycl/device_state.hpp"

namespace bx {

using dpctl::api;
using dpctl::checked;
using dpctl::Owned;
using dpctl::Ref;

Sequence::Sequence(Ref queue) : queue_(queue), device_(DeviceState::of(queue)) {}

void Sequence::launch(const std::string& kernel, const Grid& grid, const void* args,
                      std::size_t bytes) {
  Owned copy(checked(api().RawKernelArg_Create(args, bytes), "copy its arguments"),
             api().RawKernelArg_Delete);
  launches_.push_back({device_.kernel(kernel), grid, std::move(copy)});
  if (launches_.back().kernel == nullptr) missing_kernel = kernel;
}

MemoryPool Sequence::memory_pool(int compute_units) {
  return device_.memory_pool(queue_, compute_units);
}

Ref Sequence::submit(std::span<const Ref> after, Ref* first) const {
  Owned earliest(submit(launches_.front(), after), api().Event_Delete);
  Owned last(nullptr, api().Event_Delete);
  for (const Launch& launch : std::span(launches_).subspan(1)) {
    const Ref previous = last ? last.get() : earliest.get();
    last.reset(submit(launch, std::span(&previous, 1)));
  }
  if (last && first != nullptr) *first = earliest.release();
  return last ? last.release() : earliest.release();
}

Ref Sequence::submit(const Launch& launch, std::span<const Ref> after) const {
  const Grid& grid = launch.grid;
  const Owned local(grid.local_bytes > 0 ? api().WorkGroupMemory_Create(grid.local_bytes) : nullptr,
                    api().WorkGroupMemory_Delete);
  const Ref arguments[] = {launch.args.get(), local.get()};
  constexpr int kKinds[] = {dpctl::kRawArgument, dpctl::kWorkGroupMemoryArgument};
  const std::size_t group_size = grid.group_size;
  const std::size_t items = grid.groups * group_size;
  return checked(api().Queue_SubmitNDRange(launch.kernel, queue_, arguments, kKinds, local ? 2 : 1,
                                           &items, &group_size, 1, after.data(), after.size()),
                 "submit it");
}

}  // namespace bx

// Runs plans on SYCL devices, through dpctl, which must be imported first. Queues and events are
// dpctl's references: pointers to sycl::queue and sycl::event.
#pragma once

#include "cpu/tiling.hpp"

#define BX_EXPORT [[gnu::visibility("default")]]

namespace bx {

struct SyclOptions {
  bool gpu_family;
  MemorySystem memory;  // cpu family
  i64 max_groups;       // gpu family: caps the grid, if positive
  // The device's limits.
  int compute_units;
  int max_group_size;
  i64 local_memory_bytes;
};

// What follows throws std::exception on failure.

BX_EXPORT i64 sycl_workspace_bytes(const Plan& plan, const SyclOptions& options);

// Returns a new event, which the caller owns.
BX_EXPORT void* sycl_submit(void* queue, const Plan& plan, const SyclOptions& options,
                            u64 workspace, void* const* events, int event_count);

BX_EXPORT void sycl_release(void* event);

// Throws if the work behind the event failed, or what the queue's asynchronous handler throws.
BX_EXPORT void sycl_wait(void* queue, void* event);

}  // namespace bx

// Runs plans on SYCL devices, through dpctl, which must be imported first. Queues and events are
// dpctl's references: pointers to sycl::queue and sycl::event.
#pragma once

#include <memory>

#include "schedule/device_plan.hpp"
#include "sycl/sequence.hpp"

#define BX_EXPORT [[gnu::visibility("default")]]

namespace bx {

// What follows throws std::exception on failure.

// A plan's launches, with all their memory allocated. See Sequence::missing_kernel.
BX_EXPORT std::unique_ptr<Sequence> sycl_prepare(void* queue, const DevicePlan& plan,
                                                 const Bindings& bindings);

// Returns a new event, which the caller owns. For `first`, see Sequence::submit.
BX_EXPORT void* sycl_submit(const Sequence& sequence, void* const* events, int event_count,
                            void** first);

BX_EXPORT void sycl_release(void* event);

// Throws if the work behind the event failed, or what the queue's asynchronous handler throws.
BX_EXPORT void sycl_wait(void* queue, void* event);

}  // namespace bx

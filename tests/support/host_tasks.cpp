// Work that a test puts on a dpctl queue to hold it up or to make it fail.
// Queues and events are dpctl's references, which point at the SYCL objects.
// No task takes the GIL.

#include <atomic>
#include <chrono>
#include <exception>
#include <sycl/sycl.hpp>
#include <thread>

namespace {
std::atomic<int> openings{0};
}

// Makes `event` complete at the next open_gates(), or else after `milliseconds`.
extern "C" void submit_gate(sycl::queue* queue, sycl::event* event, int milliseconds) {
  const int seen = openings;
  *event = queue->submit([&](sycl::handler& handler) {
    handler.host_task([=] {
      for (int waited = 0; waited < milliseconds && openings == seen; ++waited) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    });
  });
}

extern "C" void open_gates() { ++openings; }

extern "C" void submit_failure(sycl::queue* queue, sycl::event* event) {
  *event = queue->submit([](sycl::handler& handler) {
    handler.host_task([] {
      throw sycl::exception(sycl::make_error_code(sycl::errc::runtime), "injected failure");
    });
  });
}

// dpctl's own queues have no handler, so SYCL ends the process on an asynchronous error.
extern "C" sycl::queue* new_reporting_queue(sycl::queue* like) {
  return new sycl::queue(like->get_context(), like->get_device(),
                         [](const sycl::exception_list& errors) {
                           for (const auto& error : errors) std::rethrow_exception(error);
                         });
}

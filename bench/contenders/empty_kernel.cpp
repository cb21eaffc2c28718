#include <sycl/sycl.hpp>

extern "C" void submit_and_wait(sycl::queue* queue, sycl::kernel* kernel) {
  queue->submit([&](sycl::handler& handler) { handler.single_task(*kernel); }).wait();
}

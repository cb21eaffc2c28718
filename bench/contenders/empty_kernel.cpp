#include <sycl/sycl.hpp>

extern "C" void submit_and_wait(sycl::queue* queue) {
  queue->single_task([] {}).wait();
}

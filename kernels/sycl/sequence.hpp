// Submits kernels to a dpctl queue, each after the one before.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sycl/arguments.hpp"
#include "sycl/dpctl.hpp"

namespace bx {

struct Grid {
  i64 groups;
  int group_size;
  int local_bytes;  // if positive, local memory is the kernel's second argument
};

class DeviceState;

class Sequence {
 public:
  explicit Sequence(dpctl::Ref queue);

  // If there is one, the bindings supply its code and prepare again. A call back into Python from
  // here could meet the interpreter's exit, or wait for the GIL while holding a lock.
  std::string missing_kernel;

  // Only `submit` starts anything.
  template <class Args>
  void launch(const std::string& kernel, const Grid& grid, const Args& args) {
    launch(kernel, grid, &args, sizeof args);
  }

  MemoryPool memory_pool(int compute_units);

  // Returns a new event, which follows every launch. Of several launches, the first's event goes
  // to `first`, unless that is null.
  dpctl::Ref submit(std::span<const dpctl::Ref> after, dpctl::Ref* first) const;

 private:
  struct Launch {
    dpctl::Ref kernel;
    Grid grid;
    dpctl::Owned args;
  };

  void launch(const std::string& kernel, const Grid& grid, const void* args, std::size_t bytes);
  dpctl::Ref submit(const Launch& launch, std::span<const dpctl::Ref> after) const;

  dpctl::Ref queue_;
  DeviceState& device_;
  std::vector<Launch> launches_;
};

}  // namespace bx

// The device and the settings that a plan is made for.
#pragma once

#include "cpu/tiling.hpp"
#include "gpu/shape.hpp"

namespace bx {

enum class Family : int { host, sycl_cpu, gpu };

enum class Isa : int { baseline, avx2, avx512 };

// Compared as bytes.
struct Target {
  Family family;
  Isa isa;  // on the host, at most best_isa()
  Processor processor;
  i64 thread_bytes;    // the least output that is worth a thread
  i64 in_place_bytes;  // on the host, the size from which a transpose in place must spare memory
  gpu::Limits limits;  // of a SYCL or CUDA device
  gpu::Tuning tuning;
  int padding;
};

}  // namespace bx

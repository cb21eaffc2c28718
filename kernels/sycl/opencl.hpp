// Moves a compiled kernel out of an OpenCL driver and back in, which dpctl has no calls for.
#pragma once

#include <string>

#include "sycl/dpctl.hpp"

namespace bx::opencl {

// Empty if the driver gives none, or a function that this needs is missing.
std::string binary_of(dpctl::Ref kernel, dpctl::Ref device);

// Returns a new kernel, or null if the driver refuses the binary, or a function is missing.
dpctl::Ref kernel_from(const std::string& binary, const std::string& symbol, dpctl::Ref context);

}  // namespace bx::opencl

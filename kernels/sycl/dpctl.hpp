// The part of dpctl's C API that the launcher calls. It is declared here and found at run time, so
// that one build serves every dpctl, whichever SYCL runtime that brings.
#pragma once

#include <cstddef>
#include <memory>

namespace bx::dpctl {

// Points at a queue, an event or any other SYCL object.
using Ref = void*;
using Owned = std::unique_ptr<void, void (*)(Ref)>;

// Values of dpctl's enumerations.
constexpr int kCudaBackend = 1 << 16;
constexpr int kWorkGroupMemoryArgument = 12;
constexpr int kRawArgument = 13;

// A function of a library that dpctl has loaded, or null.
void* look_up(const char* name, const char* library);

// One of dpctl's own. Throws if it is missing.
void* required(const char* name);

struct Api {
  using Size = std::size_t;

#define BX_DPCTL(name, ...) \
  std::add_pointer_t<__VA_ARGS__> name = reinterpret_cast<decltype(name)>(required("DPCTL" #name))
  BX_DPCTL(Context_AreEq, bool(Ref, Ref));
  BX_DPCTL(Context_Delete, void(Ref));
  BX_DPCTL(Device_AreEq, bool(Ref, Ref));
  BX_DPCTL(Device_Delete, void(Ref));
  BX_DPCTL(Device_GetBackend, int(Ref));
  BX_DPCTL(Event_Delete, void(Ref));
  // Up to dpctl 0.22 it has no specialization constants, and so ignores the last two.
  BX_DPCTL(KernelBundle_CreateFromSpirv,
           Ref(Ref context, Ref device, const void* code, Size bytes, const char* options,
               Size constant_count, const void* constants));
  BX_DPCTL(KernelBundle_Delete, void(Ref));
  BX_DPCTL(KernelBundle_GetKernel, Ref(Ref, const char* symbol));
  BX_DPCTL(Queue_GetContext, Ref(Ref));
  BX_DPCTL(Queue_GetDevice, Ref(Ref));
  BX_DPCTL(Queue_SubmitNDRange, Ref(Ref kernel, Ref queue, const Ref* arguments, const int* kinds,
                                    Size argument_count, const Size* items, const Size* group_size,
                                    Size rank, const Ref* events, Size event_count));
  BX_DPCTL(RawKernelArg_Create, Ref(const void*, Size bytes));
  BX_DPCTL(RawKernelArg_Delete, void(Ref));
  BX_DPCTL(WorkGroupMemory_Create, Ref(Size bytes));
  BX_DPCTL(WorkGroupMemory_Delete, void(Ref));
  BX_DPCTL(aligned_alloc_shared, void*(Size alignment, Size bytes, Ref queue));
#undef BX_DPCTL
};

const Api& api();

// Functions of the SYCL runtime, as blas_ext/_sycl/private_interfaces.py has found them.
struct RuntimeSymbols {
  std::size_t wait;                // void(Ref event)
  std::size_t throw_asynchronous;  // void(Ref queue)
  // These may be 0: see opencl.cpp.
  std::size_t native_context;
  std::size_t native_device;
  std::size_t native_kernel;
  std::size_t make_bundle;
};

[[gnu::visibility("default")]] void use_symbols(const RuntimeSymbols& found);
const RuntimeSymbols& symbols();

// dpctl reports a failure by a null result. This throws instead, naming the `action` that failed.
Ref checked(Ref result, const char* action);

}  // namespace bx::dpctl

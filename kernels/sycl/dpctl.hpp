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

// A function of a library that dpctl has loaded, or of one under it, such as the SYCL runtime.
void* look_up(const char* name, const char* library);

template <class Signature>
Signature* function(const char* name, const char* library = "libDPCTLSyclInterface.so") {
  return reinterpret_cast<Signature*>(look_up(name, library));
}

struct Api {
  using Size = std::size_t;

#define BX_DPCTL(name, ...) \
  std::add_pointer_t<__VA_ARGS__> name = function<__VA_ARGS__>("DPCTL" #name)
  BX_DPCTL(Context_AreEq, bool(Ref, Ref));
  BX_DPCTL(Context_Delete, void(Ref));
  BX_DPCTL(Device_AreEq, bool(Ref, Ref));
  BX_DPCTL(Device_Delete, void(Ref));
  BX_DPCTL(Device_GetBackend, int(Ref));
  BX_DPCTL(Event_Delete, void(Ref));
  BX_DPCTL(KernelBundle_CreateFromSpirv,
           Ref(Ref context, Ref device, const void* code, Size bytes, const char* options));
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

  // dpctl's waits swallow errors, so these two are SYCL's own member functions. Their symbols are
  // the same in every release of the runtime that dpctl has used since 0.21.
  void (*wait)(Ref event) = function<void(Ref)>("_ZN4sycl3_V15event4waitEv");
  void (*throw_asynchronous)(Ref queue) =
      function<void(Ref)>("_ZN4sycl3_V15queue18throw_asynchronousEv");
};

const Api& api();

// dpctl reports a failure by a null result. This throws instead, naming the `action` that failed.
Ref checked(Ref result, const char* action);

}  // namespace bx::dpctl

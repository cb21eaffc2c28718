# kernels/sycl/, for _sycl/_launcher.pyx. That passes plans on without looking at them.

from libcpp.memory cimport unique_ptr
from libcpp.string cimport string


cdef extern from "sycl/launcher.hpp" namespace "bx" nogil:
    struct DevicePlan:
        pass

    struct Bindings:
        pass

    cppclass Sequence:
        string missing_kernel

    unique_ptr[Sequence] sycl_prepare(void* queue, const DevicePlan&, const Bindings&) except +
    void* sycl_submit(const Sequence&, void** events, int event_count, void** first) except +
    void sycl_release(void* event)
    void sycl_wait(void* queue, void* event) except +


cdef extern from "sycl/device_state.hpp" namespace "bx" nogil:
    cppclass KernelCode:
        string name, symbol, spirv, binary
        bint wants_binary

    string sycl_load_kernel(void* queue, const KernelCode& code) except +


cdef extern from "sycl/dpctl.hpp" namespace "bx::dpctl" nogil:
    struct RuntimeSymbols:
        size_t wait, throw_asynchronous, native_context, native_device, native_kernel, make_bundle

    void use_symbols(const RuntimeSymbols& symbols)

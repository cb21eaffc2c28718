# kernels/host/, and the NumPy allocator that is made of its large buffers.

from cpython.ref cimport PyObject
from libcpp.vector cimport vector

from blas_ext._native.integers cimport i64
from blas_ext._native.plan cimport Bindings, Problem
from blas_ext._native.schedule cimport DevicePlan, Isa, Join, JoinPlan, Registers, Target


cdef extern from "host/default_arithmetic.hpp" namespace "bx":
    cppclass DefaultArithmetic:
        pass


cdef extern from "host/launcher.hpp" namespace "bx" nogil:
    struct SmallProblems:
        void (*describe)(const void*, i64, Problem&, Bindings&) noexcept nogil
        const void* context
        i64 count, bytes

    Isa best_isa()
    bint processor_prefers_cached_stores()
    Registers registers_of(Isa isa)
    void run_on_host(const DevicePlan& plan, const Bindings& bindings) except +
    void run_small_problems(const Target& target, const SmallProblems& problems) except +


cdef extern from "host/join.hpp" namespace "bx" nogil:
    void run_join(const JoinPlan& plan, const Join& join) except +


cdef extern from "host/threads.hpp" nogil:
    int native_get_num_threads "bx::get_num_threads"()
    void native_set_num_threads "bx::set_num_threads"(int count)
    void native_limit_default_threads "bx::limit_default_threads"(int count)


cdef extern from "host/process.hpp" namespace "bx" nogil:
    cppclass NativeRuntimeScope "bx::RuntimeScope":
        pass

    void set_process_cores(const vector[int]& cores)


cdef extern from "host/large_buffers.hpp" namespace "bx" nogil:
    const size_t kLargeBytes
    void release_kept_buffers()
    void advise_huge_pages(void* memory, size_t nbytes)


cdef extern from *:
    """
    template <bool HugePages>
    PyDataMem_Handler large_buffers{"blas_ext", 1, {
        nullptr,
        [](void*, size_t bytes) { return bx::allocate_buffer(bytes, HugePages); },
        [](void*, size_t count, size_t size) {
          void* buffer = bx::allocate_buffer(count * size, HugePages);
          return buffer != nullptr ? memset(buffer, 0, count * size) : buffer;
        },
        [](void*, void* buffer, size_t bytes) { return bx::resize_buffer(buffer, bytes); },
        [](void*, void* buffer, size_t) { bx::free_buffer(buffer); },
    }};
    """
    void* with_huge_pages "&large_buffers<true>"
    void* without_huge_pages "&large_buffers<false>"
    PyObject* PyDataMem_DefaultHandler
    object PyDataMem_GetHandler()
    object PyDataMem_SetHandler(object handler)

# kernels/schedule/

from libcpp.string cimport string

from blas_ext._native.gpu cimport Limits, Schedule, Tuning
from blas_ext._native.integers cimport i64, u64
from blas_ext._native.plan cimport Element, Plan


cdef extern from "schedule/device_plan.hpp" namespace "bx" nogil:
    enum class Family(int):
        host, sycl_cpu, gpu

    enum class Isa(int):
        baseline, avx2, avx512

    struct Registers:
        pass

    struct Processor:
        i64 streaming_bytes
        Registers registers
        int prefers_cached_stores, has_one_tile_size, disabled

    struct Target:
        Family family
        Isa isa
        Processor processor
        i64 thread_bytes, in_place_bytes
        Limits limits
        Tuning tuning

    struct DevicePlan:
        int launches
        bint splits_scale_blocks
        i64 workspace_bytes
        Plan plan
        Schedule gpu

    const Registers kSyclRegisters


cdef extern from "schedule/join_plan.hpp" namespace "bx" nogil:
    struct Piece:
        u64 address
        const i64* strides
        i64 begin, end
        Element element

    struct Join:
        u64 address
        const i64* extents
        const i64* strides
        int rank, along
        Element element
        int word
        const Piece* pieces
        i64 count

    enum class JoinMethod(int):
        staged_pieces

    cppclass JoinPlan:
        JoinMethod method
        bint is_one_launch() const


cdef extern from "schedule/describe.hpp" namespace "bx":
    cppclass Description:
        string kernel, reason, shape, method

    Description describe_plan "bx::describe"(const DevicePlan& plan) except +
    Description describe_join_plan "bx::describe"(const JoinPlan& plan) except +
    const char* isa_name(int number)
    const char* mechanism_name(int bit)

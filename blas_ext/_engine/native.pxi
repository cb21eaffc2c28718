# What the front end uses of C, of NumPy and of kernels/.

cimport cython
cimport numpy as np
from cpython.ref cimport PyObject
from libcpp.string cimport string

import functools
import importlib
import sys
from collections.abc import Iterable

import numpy

from blas_ext._errors import DeviceError

np.import_array()

ctypedef long long i64
ctypedef unsigned long long u64

cdef dict modules = sys.modules
cdef object imported = functools.cache(importlib.import_module)  # for what a first call loads


cdef extern from *:
    # These hold a product of the caller's integers, and a sum of such.
    ctypedef long long i128 "__int128"
    ctypedef unsigned long long u128 "unsigned __int128"


cdef extern from "plan/plan.hpp" namespace "bx" nogil:
    enum:
        kOut, kX, kY, kAlpha, kBeta, kOperands, kArrays, kMaxProblemRank, kMostPlanes

    enum class Type(int):
        bits, f16, bf16, f32, f64, c64, c128, e4m3, e5m2, u8, i8, u16, i16, i32, u32, boolean, e8m0

    enum class Reduction(int):
        none, squares, largest, row_sums, column_sums

    enum class Scaling(int):
        multiplies, divides, derives

    enum class ScaleRule(int):
        quotient, power_above

    enum class Kernel(int):
        none, boxes, swap, panels, planes

    enum class Alias(int):
        apart, same_start, crosses

    struct Element:
        Type type
        int size, swapped

    struct Number:
        u64 real, imag

    struct Axis:
        i64 extent
        i64 stride[5]

    struct OperandFacts:
        Element element
        int conjugate, misalignment, varies
        Alias alias

    struct Problem:
        OperandFacts operands[5]
        Type type
        Reduction reduction
        Scaling scaling
        ScaleRule rule
        int word, terms, alpha_is_one, terms_share_start, table_offset_bits, rank
        int table_interleaves, join_parts
        i64 table_length
        Axis axes[40]

    struct Bindings:
        u64 addresses[5]
        Number numbers[2]
        u64 table, workspace

    struct KernelArgs:
        Type type
        Reduction reduction

    struct Plan:
        Kernel kernel
        KernelArgs args
        bint must_copy[2]
        bint grid_reduction

    u64 alignment_mask(int operand)
    int real_bytes(Type type)
    i64 output_bytes(const Plan& plan)
    KernelArgs bind "bx::bind"(const Plan& plan, const Bindings& bindings)
    u64 bits_of_double "bx::bit_cast<bx::u64, double>"(double number)
    unsigned bits_of_float "bx::bit_cast<bx::u32, float>"(float number)


cdef extern from "gpu/schedule.hpp" namespace "bx::gpu" nogil:
    enum class Body(int):
        combine, convert, norm, quantize

    struct Variant:
        Body body
        Type type
        int size

    struct Limits:
        int compute_units, max_group_size
        i64 local_memory_bytes, max_groups

    struct Tuning:
        int group_size, tile_bytes, groups_per_unit

    struct Params:
        pass

    struct Launch:
        Variant variant
        unsigned choices
        int groups, group_size, local_bytes

    struct Schedule:
        int count
        Launch launches[2]
        i64 cleared_bytes

    const Tuning kTuning
    Params bound_params(const Schedule&, int launch, const KernelArgs& args, u64 workspace)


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
        i64 workspace_bytes
        Plan plan
        Schedule gpu

    const Registers kSyclRegisters


cdef extern from "schedule/describe.hpp" namespace "bx":
    cppclass Description:
        string kernel, reason, shape, method

    Description describe_plan "bx::describe"(const DevicePlan& plan) except +


cdef extern from "host/default_arithmetic.hpp" namespace "bx":
    cppclass DefaultArithmetic:
        pass


cdef extern from "_engine/call_memory.hpp" namespace "bx":
    cppclass CallMemory

    cppclass List[T]:
        T* items
        Py_ssize_t size
        T& operator[](Py_ssize_t index) nogil
        void reserve(CallMemory& memory, Py_ssize_t count) except +
        void push(CallMemory& memory, const T& item) except +

    ctypedef PyObject* Held "PyObject*"

    cppclass CallMemory:
        List[Held] held
        void* allocate(size_t nbytes) except +
        PyObject* hold(object kept) except +
        const DevicePlan* plan(const Target& target, const Problem& problem) except +

# _engine/call_memory.hpp

from cpython.ref cimport PyObject

from blas_ext._native.plan cimport Problem
from blas_ext._native.schedule cimport DevicePlan, Join, JoinPlan, Target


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
        const JoinPlan* plan_join "plan"(const Target& target, const Join& join) except +

from blas_ext._planner cimport NativePlan, Problem, i64, u64


cdef class Plan:
    cdef NativePlan native


ctypedef void (*Describe)(void* item, Problem& problem) noexcept nogil

cdef i64 workspace_on_host(const NativePlan& plan) noexcept
cdef int run_native(const NativePlan& plan, u64 workspace) except -1
cdef int run_problems(Describe describe, void** items, i64 count, i64 nbytes) except -1

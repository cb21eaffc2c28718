from blas_ext._planner cimport NativePlan, u64


cdef class Plan:
    cdef NativePlan native


cdef int run_native(const NativePlan& plan, u64 workspace) except -1

from blas_ext._core cimport Plan
from blas_ext._planner cimport i64, u64


cdef class Memory:
    cdef readonly u64 address
    cdef readonly object owner


cdef class Backend:
    cdef public str name  # for explain
    cdef public bint reads_host_memory
    cdef public bint must_stage  # the operands are in host memory, which the device can't read
    cdef i64 in_place_bytes  # see Problem in kernels/plan/plan.hpp
    cdef i64 small_bytes  # `launch_small` takes outputs of less than this

    cpdef bint takes_tables(self) except -1
    cpdef i64 prepare(self, Plan plan) except -1
    cpdef Memory allocate(self, i64 nbytes)
    cpdef begin(self, job)
    cpdef upload(self, Memory memory, array)
    cpdef download(self, array, Memory memory)
    cpdef launch(self, Plan plan, u64 workspace)
    cdef launch_small(self, list assignments)
    cpdef synchronize(self)
    cpdef finish(self, job, bint as_event)


cpdef Memory allocate_on_host(i64 nbytes)

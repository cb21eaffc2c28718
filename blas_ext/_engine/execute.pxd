from blas_ext._core cimport Plan
from blas_ext._engine.backend cimport Memory
from blas_ext._engine.job cimport Assignment, Job, Scalar, Term
from blas_ext._engine.view cimport View
from blas_ext._planner cimport i64, u64


cdef class Launch(Plan):
    cdef readonly bint is_snapshot
    cdef u64 workspace


cdef class Execution(Job):
    cdef bint dry_run
    cdef readonly list launches
    cdef readonly i64 scratch_bytes
    cdef list scratch
    cdef list small  # assignments that the back end plans as it runs them
    cdef list uploads  # pairs of device memory and the host's array for it
    cdef object staging

    cdef int add_all(self, list assignments) except -1
    cdef int add(self, Assignment assignment) except -1
    cdef run(self, bint as_event)

    cdef bint make_readable(self, Term term, bint out_moved, bint reduces) except -1
    cdef int place_scalar(self, Scalar scalar) except -1
    cdef int keep_apart(self, Term term, View out) except -1
    cdef View snapshot(self, View view)
    cdef Launch plan(self, Assignment assignment)
    cdef int add_launch(self, Assignment assignment, Launch launch, bint is_snapshot) except -1
    cdef int add_table(self, Assignment assignment, Launch launch) except -1
    cdef u64 reachable(self, Memory memory, i64 nbytes) except? 0
    cdef int launch_all(self, bint snapshots) except -1
    cdef stage(self)
    cpdef Memory allocate(self, i64 nbytes, bint on_host=*)

"""The native host back end. Its kernels have ended when `launch` returns."""

cimport cython

from blas_ext._core cimport Plan, run_native, run_problems, workspace_on_host
from blas_ext._engine.backend cimport Memory, allocate_on_host
from blas_ext._engine.job cimport Assignment, Job
from blas_ext._planner cimport Problem, i64, u64

from blas_ext import _core
from blas_ext._engine import pending
from blas_ext._engine.events import Event

cdef extern from "Python.h":
    void** items_of "(void**)PySequence_Fast_ITEMS"(object sequence)

cdef dict queued_calls = pending.calls
cdef object FINISHED = Event()


def configure(settings):
    global host
    _core.configure_host(settings)
    host = HostBackend(settings)


@cython.final
cdef class HostBackend(Backend):
    def __init__(self, settings):
        self.name = f"host ({_core.active_isa()})"
        self.reads_host_memory = True
        self.in_place_bytes = settings.in_place_bytes
        self.small_bytes = 2 * settings.thread_bytes  # a larger one is itself shared out

    cpdef i64 prepare(self, Plan plan) except -1:
        return workspace_on_host(plan.native)

    cpdef Memory allocate(self, i64 nbytes):
        return allocate_on_host(nbytes)

    cpdef begin(self, job):
        for event in (<Job>job).dependencies:
            event.wait()
        if queued_calls:
            pending.wait_for_calls_before(job)

    cpdef launch(self, Plan plan, u64 workspace):
        run_native(plan.native, workspace)

    cdef launch_small(self, list assignments):
        cdef i64 nbytes = 0
        for assignment in assignments:
            nbytes += (<Assignment>assignment).out.nbytes()
        run_problems(describe, items_of(assignments), len(assignments), nbytes)

    cpdef synchronize(self):
        pass

    cpdef finish(self, job, bint as_event):
        return FINISHED


cdef void describe(void* assignment, Problem& problem) noexcept nogil:
    (<Assignment>assignment).describe(problem)

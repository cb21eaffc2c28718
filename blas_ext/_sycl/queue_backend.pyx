"""Runs a call's steps on a dpctl queue, each after the one before."""

cimport cython

from blas_ext._core cimport Plan
from blas_ext._engine.backend cimport Backend, Memory
from blas_ext._engine.job cimport Job
from blas_ext._engine.view cimport Array
from blas_ext._planner cimport i64, u64

import functools

from blas_ext import _settings
from blas_ext._engine import pending
from blas_ext._engine.events import Event
from blas_ext._errors import DeviceError
from blas_ext._sycl import queues, runtime

cdef dict queued_calls = pending.calls


@cython.final
cdef class Target:
    """What is worth knowing about a queue only once."""

    cdef str name
    cdef bint has_float64, reads_host_memory
    cdef object launcher

    def __init__(self, queue, settings):
        device = queue.sycl_device
        if problem := runtime.why_unsupported(device):
            raise DeviceError(problem)
        family = settings.sycl_kernels or ("cpu" if device.is_cpu else "gpu")
        if family == "cpu" and device.backend.name == "cuda":
            raise DeviceError("BLAS_EXT_SYCL_KERNELS=cpu: that family has no code for CUDA devices")
        self.name = f"{device.filter_string} ({family} kernels)"
        self.has_float64 = device.has_aspect_fp64
        self.launcher = runtime.load().launcher.Launcher(queue, family == "gpu", settings)
        self.reads_host_memory = self.launcher.reads_system_memory() and not settings.force_staging

    cpdef wait(self, event):
        try:
            self.launcher.wait(event)
        finally:
            if queued_calls:
                pending.release(event)
            if queued_calls:
                pending.reap()


cdef object target_for = functools.lru_cache(maxsize=64)(Target)


@cython.final
cdef class SyclBackend(Backend):
    cdef object dpctl, queue
    cdef Target target
    cdef list managers  # of dpctl's and dpnp's pending work
    cdef list events  # what the next step waits for
    cdef bint has_launched

    def __init__(self, queue, usm_arrays):
        cdef Array array
        loaded = runtime.load()
        self.dpctl, self.events = loaded.dpctl, []
        own_queues = [self.queue_of(array) for array in usm_arrays]
        self.queue = queues.resolve_queue(queue, own_queues[0] if own_queues else None)
        # The operands' libraries order their work on the operands' own queues.
        involved = [self.queue]
        for i, own in enumerate(own_queues):
            if own not in involved:
                if own.sycl_context != self.queue.sycl_context:
                    other = usm_arrays[0].name if queue is None else f"queue={queue!r}"
                    raise ValueError(
                        f"{usm_arrays[i].name} and {other} must share a SYCL context, but don't"
                    )
                involved.append(own)
        self.managers = [loaded.order_managers[each] for each in involved]
        self.target = target_for(self.queue, _settings.current)
        self.name, self.reads_host_memory = self.target.name, self.target.reads_host_memory
        self.must_stage = not usm_arrays and not self.reads_host_memory

    cdef queue_of(self, Array array):
        """The queue that a USM array's own library uses for it."""
        if isinstance(array.place, self.dpctl.SyclQueue):
            return array.place
        with runtime.device_errors():
            return self.dpctl.memory.as_usm_memory(array.source).sycl_queue

    cpdef i64 prepare(self, Plan plan) except -1:
        if not self.target.has_float64 and plan.needs_float64:
            raise DeviceError(f"{self.name} has no float64 arithmetic; use float32 or complex64")
        return self.target.launcher.workspace_bytes(plan)

    cpdef Memory allocate(self, i64 nbytes):
        with runtime.device_errors():
            memory = self.dpctl.memory.MemoryUSMDevice(nbytes, queue=self.queue)
        return Memory(memory.__sycl_usm_array_interface__["data"][0], memory)

    cpdef begin(self, job):
        if queued_calls:
            pending.reap()
        for dependency in (<Job>job).dependencies:
            if dependency.sycl_event is None:
                dependency.wait()
            else:
                self.events.append(dependency.sycl_event)
        for manager in self.managers:
            self.events += manager.submitted_events

    cpdef upload(self, Memory memory, array):
        self.copy(memory.owner, array, array.nbytes)

    cpdef download(self, array, Memory memory):
        self.copy(array, memory.owner, array.nbytes)

    cdef copy(self, to, source, nbytes):
        with runtime.device_errors():
            self.events = [self.queue.memcpy_async(to, source, nbytes, self.events or None)]

    cpdef launch(self, Plan plan, u64 workspace):
        self.events = [self.target.launcher.submit(plan, workspace, self.events)]
        self.has_launched = True

    cpdef synchronize(self):
        while self.events:
            self.target.wait(self.events.pop())

    cpdef finish(self, job, bint as_event):
        if not as_event:
            return self.synchronize()
        if not self.events:
            event = self.dpctl.SyclEvent()
        elif self.has_launched:
            (event,) = self.events
        else:  # an empty call still ends after its dependencies
            with runtime.device_errors():
                event = self.queue.submit_barrier(self.events)
        done = Event(functools.partial(self.target.wait, event), event)
        pending.hold(done, job)
        for manager in self.managers:
            manager.add_event_pair(event, event)
        return done

"""Runs a call's steps on a dpctl queue, each after the one before."""

import functools
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from blas_ext import _settings
from blas_ext._core import Plan
from blas_ext._engine import pending
from blas_ext._engine.backend import Backend, Memory
from blas_ext._engine.events import Event
from blas_ext._engine.job import Job
from blas_ext._engine.view import Array
from blas_ext._errors import DeviceError
from blas_ext._sycl import queues, runtime


class _Target:
    """What is worth knowing about a queue only once."""

    def __init__(self, queue: Any, settings: _settings.Settings) -> None:
        device = queue.sycl_device
        if problem := runtime.why_unsupported(device):
            raise DeviceError(problem)
        family = settings.sycl_kernels or ("cpu" if device.is_cpu else "gpu")
        if family == "cpu" and device.backend.name == "cuda":
            raise DeviceError("BLAS_EXT_SYCL_KERNELS=cpu: that family has no code for CUDA devices")
        self.name = f"{device.filter_string} ({family} kernels)"
        self.has_float64 = device.has_aspect_fp64
        self.launcher = runtime.load().launcher.Launcher(
            queue, family == "gpu", settings.streaming_bytes, settings.max_groups
        )
        self.reads_host_memory = self.launcher.reads_system_memory() and not settings.force_staging

    def wait(self, event: Any) -> None:
        try:
            self.launcher.wait(event)
        finally:
            pending.release(event)
            pending.reap()


_target = functools.lru_cache(maxsize=64)(_Target)


class SyclBackend(Backend):
    def __init__(self, queue: object, usm_arrays: Sequence[Array]) -> None:
        own_queues = [queues.queue_of(array) for array in usm_arrays]
        self._queue = queues.resolve_queue(queue, own_queues[0] if own_queues else None)
        for array, own in zip(usm_arrays, own_queues, strict=True):
            if own is not self._queue and own.sycl_context != self._queue.sycl_context:
                other = usm_arrays[0].name if queue is None else f"queue={queue!r}"
                raise ValueError(f"{array.name} and {other} must share a SYCL context, but don't")
        self._target = _target(self._queue, _settings.current)
        # The operands' libraries order their work on the operands' own queues.
        managers = runtime.load().order_managers
        self._managers = [managers[each] for each in {self._queue, *own_queues}]
        self._events: list[Any] = []  # what the next step waits for
        self._has_launched = False
        self.name = self._target.name
        self.reads_host_memory = self._target.reads_host_memory
        self.must_stage = not usm_arrays and not self.reads_host_memory

    def prepare(self, plan: Plan) -> int:
        if plan.needs_float64 and not self._target.has_float64:
            raise DeviceError(f"{self.name} has no float64 arithmetic; use float32 or complex64")
        return int(self._target.launcher.workspace_bytes(plan))

    def allocate(self, nbytes: int) -> Memory:
        with runtime.device_errors():
            memory = runtime.load().dpctl.memory.MemoryUSMDevice(nbytes, queue=self._queue)
        return Memory(memory.__sycl_usm_array_interface__["data"][0], memory)

    def begin(self, job: Job) -> None:
        pending.reap()
        for dependency in job.dependencies:
            if dependency.sycl_event is None:
                dependency.wait()
            else:
                self._events.append(dependency.sycl_event)
        for manager in self._managers:
            self._events += manager.submitted_events

    def upload(self, memory: Memory, array: NDArray[Any]) -> None:
        self._copy(memory.owner, array, array.nbytes)

    def download(self, array: NDArray[Any], memory: Memory) -> None:
        self._copy(array, memory.owner, array.nbytes)

    def _copy(self, to: object, source: object, nbytes: int) -> None:
        with runtime.device_errors():
            self._events = [self._queue.memcpy_async(to, source, nbytes, self._events or None)]

    def launch(self, plan: Plan, workspace: int) -> None:
        self._events = [self._target.launcher.submit(plan, workspace, self._events)]
        self._has_launched = True

    def synchronize(self) -> None:
        while self._events:
            self._target.wait(self._events.pop())

    def finish(self, job: Job, as_event: bool) -> Event | None:
        if not as_event:
            self.synchronize()
            return None
        if not self._events:
            event = runtime.load().dpctl.SyclEvent()
        elif self._has_launched:
            (event,) = self._events
        else:  # an empty call still ends after its dependencies
            with runtime.device_errors():
                event = self._queue.submit_barrier(self._events)
        for manager in self._managers:
            manager.add_event_pair(event, event)
        done = Event(functools.partial(self._target.wait, event), event)
        pending.hold(done, job)
        return done

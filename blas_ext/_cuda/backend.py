"""The back end for CUDA arrays."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from blas_ext import _settings
from blas_ext._core import Plan
from blas_ext._cuda import driver, geometry
from blas_ext._cuda.libraries import allocate_beside, home_of
from blas_ext._engine.backend import Backend, Memory
from blas_ext._engine.events import Event
from blas_ext._engine.job import Job
from blas_ext._engine.view import Array
from blas_ext._errors import DeviceError


class _StreamEvent(Event):
    __slots__ = ("_device", "is_captured", "marker")

    def __init__(self, device: driver.Device, marker: driver.Marker, is_captured: bool) -> None:
        super().__init__()
        self._device, self.marker, self.is_captured = device, marker, is_captured

    def wait(self) -> None:
        if self.is_captured:
            raise DeviceError("this call was captured in a CUDA graph, so it can't be waited for")
        self._device.wait(self.marker)


class CudaBackend(Backend):
    """Works on the first operand's stream, and joins any others to it before and after.

    So everything is in stream order for each operand's library, whose pool can't hand out a dropped
    operand's memory too early. Nothing needs keeping alive, then, but for what no such pool guards:
    a table on its way from the host, or an unknown library's array. Those calls wait.

    A stream that is being captured in a graph allows neither a wait nor a join, and trying would
    spoil the capture. So it takes no tables, and the rest is refused before the first command.
    """

    tuning: geometry.Tuning | None = None  # in place of the table's, for sweeping it
    _foreign: Array | None = None  # an operand of an unknown library
    _has_uploaded = False

    def __init__(self, arrays: Sequence[Array]) -> None:
        driver.device_count()  # says what is missing, before a library can fail in its own way
        streams, ordinal = [], None
        for array in arrays:
            device, stream = home_of(array)
            streams.append(stream)
            if not (array.is_cupy or array.is_tensor):
                self._foreign = array
            if ordinal is None:
                first, ordinal = array, device
            elif device not in (ordinal, None):
                raise ValueError(
                    f"{array.name} is on CUDA device {device} and {first.name} is on device"
                    f" {ordinal}, but operands must be on one device"
                )
        self._device = driver.device(ordinal or 0)
        self._first, self._stream = arrays[0], streams[0]
        self._other_streams = set(streams) - {self._stream}
        self.name = self._device.name
        if self._foreign is not None:
            self._refuse_capture(f"it must wait for {self._foreign.name}, of an unknown library")
        if self._other_streams:
            self._refuse_capture("its operands' libraries have different current streams")

    def takes_tables(self) -> bool:
        return not self._device.is_capturing(self._stream)

    def prepare(self, plan: Plan) -> int:
        if plan.excess_axes:
            self._refuse_capture("it has so many axes that it needs a table from the host")
        return self._schedule(plan).workspace_bytes if plan.reduces else 0

    def allocate(self, nbytes: int) -> Memory:
        return allocate_beside(self._first, self._device, nbytes)

    def begin(self, job: Job) -> None:
        for event in job.dependencies:
            if not isinstance(event, _StreamEvent):
                event.wait()
            elif event.is_captured == self._device.is_capturing(self._stream):
                self._device.hold(self._stream, until=event.marker)
            else:
                raise DeviceError(
                    "a call and its dependencies must be captured in a CUDA graph together, or not"
                    " at all"
                )
        for stream in self._other_streams:
            self._device.hold(self._stream, until=self._device.mark(stream))

    def upload(self, memory: Memory, array: NDArray[Any]) -> None:
        self._has_uploaded = True
        self._device.upload(memory.address, array.ctypes.data, array.nbytes, self._stream)

    def launch(self, plan: Plan, workspace: int) -> None:
        schedule = self._schedule(plan, workspace)
        if schedule.cleared_bytes:
            self._device.clear(workspace, schedule.cleared_bytes, self._stream)
        for launch in schedule.launches:
            self._device.launch(launch, self._stream)

    def finish(self, job: Job, as_event: bool) -> Event | None:
        must_wait = self._has_uploaded or self._foreign is not None
        if not (as_event or must_wait or self._other_streams):
            return None
        done = self._device.mark(self._stream)
        for stream in self._other_streams:
            self._device.hold(stream, until=done)
        if must_wait:
            self._device.wait(done)
        if not as_event:
            return None
        return _StreamEvent(self._device, done, self._device.is_capturing(self._stream))

    def _refuse_capture(self, reason: str) -> None:
        if any(map(self._device.is_capturing, (self._stream, *self._other_streams))):
            raise DeviceError(f"this call can't be captured in a CUDA graph: {reason}")

    def _schedule(self, plan: Plan, workspace: int = 0) -> geometry.Schedule:
        max_groups = _settings.current.max_groups
        return geometry.schedule(plan, self._device.limits, workspace, max_groups, self.tuning)


def describe_devices() -> str:
    """The GPUs here. Raises `DeviceError`, saying what is missing, if none can be used."""
    names = [driver.device_name(ordinal) for ordinal in range(driver.device_count())]
    return f"CuPy and PyTorch arrays on {', '.join(names)}"

"""The back end for CUDA arrays."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from numpy.typing import NDArray

from blas_ext import _settings
from blas_ext._core import Plan
from blas_ext._cuda import driver, geometry
from blas_ext._cuda.libraries import home_of
from blas_ext._engine.backend import Memory
from blas_ext._engine.events import Event
from blas_ext._flags import INT64_MAX
from blas_ext._operands.intake import Array


class _StreamEvent(Event):
    __slots__ = ("marker",)

    def __init__(self, device: driver.Device, marker: driver.Marker) -> None:
        super().__init__(partial(device.wait, marker))
        self.marker = marker


class CudaBackend:
    """Works on the first operand's stream, and joins any others to it before and after.

    So everything is in stream order for each operand's library, whose pool can't hand out a dropped
    operand's memory too early. Nothing needs keeping alive, then, but for what no such pool guards:
    a table on its way from the host, or an unknown library's array. Those calls wait.
    """

    must_stage = False
    in_place_bytes = INT64_MAX
    tuning: geometry.Tuning | None = None  # in place of the table's, for sweeping it

    def __init__(self, arrays: Sequence[Array]) -> None:
        driver.device_count()  # says what is missing, before a library can fail in its own way
        homes = [home_of(array) for array in arrays]
        placed = [
            (a.name, h.device) for a, h in zip(arrays, homes, strict=True) if h.device is not None
        ]
        first, ordinal = placed[0] if placed else ("", 0)
        for name, other in placed:
            if other != ordinal:
                raise ValueError(
                    f"{name} is on CUDA device {other} and {first} is on device {ordinal},"
                    " but operands must be on one device"
                )
        self._device = driver.device(ordinal)
        self._home = homes[0]
        self._other_streams = {home.stream for home in homes} - {self._home.stream}
        self._must_wait = any(home.allocate is None for home in homes)
        self.name = self._device.name

    def prepare(self, plan: Plan) -> int:
        return self._schedule(plan).workspace_bytes if plan.reduces else 0

    def count_launches(self, plan: Plan) -> int:
        return len(self._schedule(plan).launches)

    def allocate(self, nbytes: int) -> Memory:
        if self._home.allocate is not None:
            return self._home.allocate(nbytes)
        block = driver.Block(self._device, nbytes)
        return Memory(block.address, block)

    def begin(self, dependencies: Sequence[Event]) -> None:
        for event in dependencies:
            if isinstance(event, _StreamEvent):
                self._device.hold(self._home.stream, until=event.marker)
            else:
                event.wait()
        for stream in self._other_streams:
            self._device.hold(self._home.stream, until=self._device.mark(stream))

    def upload(self, memory: Memory, array: NDArray[Any]) -> None:
        self._must_wait = True
        self._device.upload(memory.address, array.ctypes.data, array.nbytes, self._home.stream)

    def launch(self, plan: Plan, workspace: int) -> None:
        schedule = self._schedule(plan, workspace)
        if schedule.cleared_bytes:
            self._device.clear(workspace, schedule.cleared_bytes, self._home.stream)
        for launch in schedule.launches:
            self._device.launch(launch, self._home.stream)

    def synchronize(self) -> None:
        self._device.wait(self._device.mark(self._home.stream))

    def finish(self, keep_alive: object, as_event: bool) -> Event | None:
        if not (as_event or self._other_streams or self._must_wait):
            return None
        done = self._device.mark(self._home.stream)
        for stream in self._other_streams:
            self._device.hold(stream, until=done)
        if self._must_wait:
            self._device.wait(done)
        return _StreamEvent(self._device, done) if as_event else None

    def _schedule(self, plan: Plan, workspace: int = 0) -> geometry.Schedule:
        max_groups = _settings.current.max_groups
        return geometry.schedule(plan, self._device.limits, workspace, max_groups, self.tuning)


def describe_devices() -> str:
    """The GPUs here. Raises `DeviceError`, saying what is missing, if none can be used."""
    names = [driver.device_name(ordinal) for ordinal in range(driver.device_count())]
    return f"CuPy and PyTorch arrays on {', '.join(names)}"

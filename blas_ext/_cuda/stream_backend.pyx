"""The back end for CUDA arrays."""

from blas_ext._core cimport Plan
from blas_ext._engine.backend cimport Backend, Memory
from blas_ext._engine.job cimport Job
from blas_ext._engine.view cimport Array
from blas_ext._planner cimport i64, u64

import sys

from blas_ext import _settings
from blas_ext._cuda import driver, geometry
from blas_ext._engine.events import Event
from blas_ext._errors import DeviceError


class StreamEvent(Event):
    __slots__ = ("device", "is_captured", "marker")

    def __init__(self, device, marker, is_captured):
        self._sycl_event = None
        self.device, self.marker, self.is_captured = device, marker, is_captured

    def wait(self):
        if self.is_captured:
            raise DeviceError("this call was captured in a CUDA graph, so it can't be waited for")
        self.device.wait(self.marker)


cdef tuple home_of(Array array):
    """Its device, unless it is empty and has no address to tell by, and its library's stream."""
    if array.is_cupy:
        ordinal = array.source.device.id
        stream = sys.modules["cupy"].cuda.get_current_stream(ordinal).ptr
    elif array.is_tensor:
        device = array.source.device
        ordinal, stream = device.index, sys.modules["torch"].cuda.current_stream(device).cuda_stream
    else:
        ordinal, stream = driver.device_of(array.address) if array.size() else None, array.place
    return ordinal, stream or driver.DEFAULT_STREAM


cdef class StreamBackend(Backend):
    """Works on the first operand's stream, and joins any others to it before and after.

    So everything is in stream order for each operand's library, whose pool can't hand out a dropped
    operand's memory too early. Nothing needs keeping alive, then, but for what no such pool guards:
    a table on its way from the host, or an unknown library's array. Those calls wait.

    A stream that is being captured in a graph allows neither a wait nor a join, and trying would
    spoil the capture. So it takes no tables, and the rest is refused before the first launch.
    """

    cdef Array first
    cdef object device, stream
    cdef list other_streams
    cdef bint must_wait

    def __init__(self, list arrays):
        cdef Array array, placed = None, foreign = None
        driver.device_count()  # says what is missing, before a library can fail in its own way
        self.first, self.other_streams, ordinal = arrays[0], [], 0
        for array in arrays:
            device, stream = home_of(array)
            if self.stream is None:
                self.stream = stream
            elif stream != self.stream and stream not in self.other_streams:
                self.other_streams.append(stream)
            if not (array.is_cupy or array.is_tensor):
                foreign = array
            if device is not None and placed is None:
                placed, ordinal = array, device
            elif device is not None and device != ordinal:
                raise ValueError(
                    f"{array.name} is on CUDA device {device} and {placed.name} is on device"
                    f" {ordinal}, but operands must be on one device"
                )
        self.device = driver.device(ordinal)
        self.name, self.must_wait = self.device.name, foreign is not None
        if foreign is not None:
            self.refuse_capture(f"it must wait for {foreign.name}, of an unknown library")
        if self.other_streams:
            self.refuse_capture("its operands' libraries have different current streams")

    cpdef bint takes_tables(self) except -1:
        return not self.device.is_capturing(self.stream)

    cpdef i64 prepare(self, Plan plan) except -1:
        return self.schedule(plan, 0).workspace_bytes if plan.reduces else 0

    cpdef Memory allocate(self, i64 nbytes):
        """From the library's pool, which reuses memory only in the order of its stream."""
        like = self.first.source
        if self.first.is_cupy:
            with like.device:
                pointer = sys.modules["cupy"].cuda.alloc(nbytes)  # its error is a MemoryError
            return Memory(pointer.ptr, pointer)
        if self.first.is_tensor:
            torch = sys.modules["torch"]
            try:
                tensor = torch.empty(nbytes, dtype=torch.uint8, device=like.device)
            except torch.OutOfMemoryError as error:
                raise MemoryError(str(error)) from error
            return Memory(tensor.data_ptr(), tensor)
        block = driver.Block(self.device, nbytes)
        return Memory(block.address, block)

    cpdef begin(self, job):
        for event in (<Job>job).dependencies:
            if not isinstance(event, StreamEvent):
                event.wait()
            elif event.is_captured == self.device.is_capturing(self.stream):
                self.device.hold(self.stream, event.marker)
            else:
                raise DeviceError(
                    "a call and its dependencies must be captured in a CUDA graph together, or not"
                    " at all"
                )
        for stream in self.other_streams:
            self.device.hold(self.stream, self.device.mark(stream))

    cpdef upload(self, Memory memory, array):
        self.must_wait = True
        self.device.upload(memory.address, array.ctypes.data, array.nbytes, self.stream)

    cpdef launch(self, Plan plan, u64 workspace):
        schedule = self.schedule(plan, workspace)
        if schedule.cleared_bytes:
            self.device.clear(workspace, schedule.cleared_bytes, self.stream)
        for launch in schedule.launches:
            self.device.launch(launch, self.stream)

    cpdef finish(self, job, bint as_event):
        if not (as_event or self.must_wait or self.other_streams):
            return None
        done = self.device.mark(self.stream)
        for stream in self.other_streams:
            self.device.hold(stream, done)
        if self.must_wait:
            self.device.wait(done)
        if as_event:
            return StreamEvent(self.device, done, self.device.is_capturing(self.stream))

    cdef int refuse_capture(self, str reason) except -1:
        if any(map(self.device.is_capturing, [self.stream] + self.other_streams)):
            raise DeviceError(f"this call can't be captured in a CUDA graph: {reason}")
        return 0

    cdef schedule(self, Plan plan, u64 workspace):
        max_groups = _settings.current.max_groups
        return geometry.schedule(plan, self.device.limits, workspace, max_groups, self.tuning)


class CudaBackend(StreamBackend):
    __slots__ = ()
    tuning = None  # in place of the kernels' own, for sweeping it


def describe_devices():
    """The GPUs here. Raises `DeviceError`, saying what is missing, if none can be used."""
    names = [driver.device_name(ordinal) for ordinal in range(driver.device_count())]
    return f"CuPy and PyTorch arrays on {', '.join(names)}"

"""The CUDA driver: all of the back end that needs a GPU. Streams and addresses are integers."""

import ctypes
import functools
import threading
import weakref
from typing import Any

from blas_ext._cuda import compiler
from blas_ext._cuda.geometry import Launch, Limits, Variant
from blas_ext._errors import DeviceError

# CU_STREAM_LEGACY. The libraries mean it by 0, which NVIDIA's bindings can be set to read as the
# per-thread stream.
DEFAULT_STREAM = 1

_EVENT_DISABLE_TIMING = 2
_POINTER_DEVICE_ORDINAL = 9


@functools.cache
def _api() -> Any:
    compiler.nvrtc_release()
    from cuda.bindings import driver

    try:
        (status,) = driver.cuInit(0)
    except RuntimeError as error:
        raise DeviceError("there is no NVIDIA driver: libcuda.so.1 was not found") from error
    if status != 0:
        raise DeviceError(f"the NVIDIA driver offers no usable GPU: {status.name}")
    return driver


def _check(function: str, status: Any) -> None:
    if status:
        kind = MemoryError if status.name == "CUDA_ERROR_OUT_OF_MEMORY" else DeviceError
        raise kind(f"{function} failed with {status.name}")


def _call(function: str, *args: object) -> Any:
    answer = getattr(_api(), function)(*args)
    _check(function, answer[0])
    return answer[-1]


@functools.cache
def device_count() -> int:
    return int(_call("cuDeviceGetCount"))


@functools.cache
def _ask_about_pointer() -> Any:
    return ctypes.CDLL("libcuda.so.1").cuPointerGetAttribute


def device_of(address: int) -> int:
    """Not through the bindings, several releases of which always answer 0."""
    ordinal = ctypes.c_int()
    answer = ctypes.byref(ordinal), _POINTER_DEVICE_ORDINAL, ctypes.c_uint64(address)
    _check("cuPointerGetAttribute", _api().CUresult(_ask_about_pointer()(*answer)))
    return ordinal.value


def device_name(ordinal: int) -> str:
    name: bytes = _call("cuDeviceGetName", 256, _call("cuDeviceGet", ordinal))
    return name.partition(b"\0")[0].decode()


class Marker:
    """A CUDA event: a point in a stream's work."""

    def __init__(self, handle: Any) -> None:
        self.handle = handle
        # Destroying an event that is still pending is allowed, and does not block.
        weakref.finalize(self, _api().cuEventDestroy, handle).atexit = False


class Device:
    """A GPU's primary context, which CuPy and PyTorch use too."""

    def __init__(self, ordinal: int) -> None:
        handle = _call("cuDeviceGet", ordinal)

        def attribute(name: str) -> int:
            which = getattr(_api().CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
            return int(_call("cuDeviceGetAttribute", which, handle))

        self.name = f"cuda:{ordinal} ({device_name(ordinal)})"
        self.limits = Limits(
            attribute("MULTIPROCESSOR_COUNT"),
            attribute("MAX_THREADS_PER_BLOCK"),
            attribute("MAX_SHARED_MEMORY_PER_BLOCK"),
        )
        major, minor = (attribute(f"COMPUTE_CAPABILITY_{part}") for part in ("MAJOR", "MINOR"))
        self.target = compiler.target_for(10 * major + minor)
        self._context = _call("cuDevicePrimaryCtxRetain", handle)
        self._functions: dict[Variant, Any] = {}
        self._loading = threading.Lock()

    def launch(self, launch: Launch, stream: int) -> None:
        function = self._function(launch.variant)
        # An array of pointers to the arguments, which the driver copies before it returns.
        arguments = (ctypes.c_char_p * 1)(launch.params)
        grid = (launch.groups, 1, 1, launch.group_size, 1, 1, launch.local_bytes)
        self.call("cuLaunchKernel", function, *grid, stream, ctypes.addressof(arguments), 0)

    def clear(self, address: int, nbytes: int, stream: int) -> None:
        self.call("cuMemsetD8Async", address, 0, nbytes, stream)

    def upload(self, address: int, source: int, nbytes: int, stream: int) -> None:
        self.call("cuMemcpyHtoDAsync", address, source, nbytes, stream)

    def is_capturing(self, stream: int) -> bool:
        return stream != DEFAULT_STREAM and bool(self.call("cuStreamIsCapturing", stream))

    def mark(self, stream: int) -> Marker:
        marker = Marker(self.call("cuEventCreate", _EVENT_DISABLE_TIMING))
        self.call("cuEventRecord", marker.handle, stream)
        return marker

    def hold(self, stream: int, until: Marker) -> None:
        self.call("cuStreamWaitEvent", stream, until.handle, 0)

    def wait(self, marker: Marker) -> None:
        self.call("cuEventSynchronize", marker.handle)

    def _function(self, variant: Variant) -> Any:
        with self._loading:
            if variant not in self._functions:
                module = self.call("cuModuleLoadData", compiler.cached_kernel(variant, self.target))
                name = compiler.kernel_name(variant).encode()
                self._functions[variant] = self.call("cuModuleGetFunction", module, name)
            return self._functions[variant]

    def call(self, function: str, *args: object) -> Any:
        """The thread's own context decides its libraries' current device, so it is put back."""
        _call("cuCtxPushCurrent", self._context)
        try:
            return _call(function, *args)
        finally:
            _call("cuCtxPopCurrent")


class Block:
    """Device memory, for scratch beside the arrays of a library that can't be asked for any."""

    def __init__(self, device: Device, nbytes: int) -> None:
        self.address = int(device.call("cuMemAlloc", nbytes))
        weakref.finalize(self, device.call, "cuMemFree", self.address).atexit = False


device = functools.cache(Device)
